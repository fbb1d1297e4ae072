/*
 * The plan that takes an apply back. It is made here, from the history alone, so it needs none of
 * check.h: it only puts back what the host had.
 */
#pragma once

#include "writer/project.h"

/*
 * `refreshed` lists the indexes that cordon-review has found equal to those that arrived. `edited`
 * gets the label of each path that stands in the way, and after it the reason. The plan is of use
 * only if there is none.
 */
int undo_plan(struct project *project, const struct text_list *refreshed, struct text_list *edited,
	      struct plan *out);
