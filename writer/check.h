/*
 * A plan comes from a process that has parsed a guest's files, and so may have been taken over.
 * Whatever it says, a plan that passes here changes only the project, replaces none of Git's
 * objects, and touches no risky name that the operator has not allowed.
 */
#pragma once

#include "writer/project.h"

/* Also fills in each step's `role` and `git_dir`. -EPERM means that the plan is refused. */
int check_plan(struct project *project, struct plan *plan);

/* Fills in the `role` and `git_dir` of one step. */
void check_find_role(const struct project *project, struct walker *walker, struct step *step);

/* For a file that has been staged: whether its name, or else its content, lets it through. */
int check_staged(struct project *project, struct walker *walker, const struct step *step,
		 struct path_at staged);
