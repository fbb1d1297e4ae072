/* Builds the view: the fixed entries that lead from the root to each of its parts. */
#pragma once

#include "protocol/view.h"

/* Makes the root and all the parts of `vfs.view`. On failure, `*failed_path` is the one at fault.
 */
int view_build(const char **failed_path);

/* After the start, only with no session running. `part` must outlive the VFS. */
int view_add_part(const struct view_part *part);
