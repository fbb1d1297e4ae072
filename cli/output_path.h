/*
 * cordon writes its evidence with the operator's rights, and a guest chooses much of the text. So a
 * link that came with a project must not decide which file that is.
 */
#pragma once

#include "base/problem.h"

/* `path` is the value of the long `option`, or NULL. `project` may be NULL too. */
int output_path_check(const char *project, const char *option, const char *path,
		      struct problem *problem);
