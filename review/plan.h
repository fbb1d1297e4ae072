/* What `apply` hands to the writer: the steps, and the sandbox as it is to be afterwards. */
#pragma once

#include "protocol/apply_plan.h"
#include "review/git_plan.h"

/* Turns the deltas that are to be applied into steps. */
int plan_make(struct review *review, const struct git_plan *git, struct plan *out);

/*
 * Rewrites the layer, in memory, as what is to remain over the host as it will be. After that,
 * `review` is good only for storing the layer and for closing.
 */
