/* The Landlock rulesets of the supervisor and of the guests. Each of those enforces its own. */
#pragma once

#include "protocol/plan.h"

/*
 * Sets the plan's `landlock_abi` and its two rulesets, which the caller closes. The supervisor's
 * grants only reading the view and writing the scratch layer, and the guests' grants nothing.
 */
int rulesets_create(struct sandbox_plan *plan);
