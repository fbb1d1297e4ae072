/* What stops an apply: conflicts, risky paths and refusals. */
#pragma once

#include "review/apply_options.h"

const struct delta *apply_find_pending_merge(const struct review *review);

/* Says each, with its remedy. Returns whether there is any. */
bool apply_report_obstacles(struct review *review, struct git_plan *git,
			    struct apply_options *options);
