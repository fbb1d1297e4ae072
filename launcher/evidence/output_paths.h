/*
 * cordon writes its evidence with the operator's rights, and a guest chooses much of the text. So a
 * link that came with a project must not decide which file that is.
 */
#pragma once

#include "base/problem.h"
#include "policy/policy.h"

/* `path` is the value of the long `option`, or NULL. */
int output_path_check(const struct policy *policy, const char *option, const char *path,
		      struct problem *problem);
