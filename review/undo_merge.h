/*
 * Takes back the merge commits that an `apply --merge` made. Left in the sandbox, one would tie its
 * work to the host's commits of that time, which the host may take back next.
 */
#pragma once

#include "protocol/apply_plan.h"
#include "review/git_sides.h"

/* An item of a plan's `merges`, for the commit `made` of these heads. The caller frees it. */
char *undo_merge_describe(const char *repository, const struct heads *heads, const char *made);

/* For a layer that undo_layer_build() has made. A merge that a guest has built on stays. */
int undo_merges(struct review *review, const struct plan *applied);
