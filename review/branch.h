/* `apply --branch`: the guest's commits, and its uncommitted changes as one more, on a new branch.
 */
#pragma once

#include "review/git_plan.h"
#include "review/select.h"

/*
 * Takes the place of select_deltas(). It adds the last commit's objects to the layer, in memory,
 * chooses nothing but objects, and sets the plan's `branch`. Returns STATUS_STOPPED after saying
 * why the changes make no commit.
 */
int branch_prepare(struct review *review, const struct choice *choice, const char *name,
		   struct git_plan *plan);
