/* Builds the view: the fixed entries that lead from the root to each of its parts. */
#pragma once

/* Makes the root and all the parts of `vfs.view`. On failure, `*failed_path` is the one at fault.
 */
int view_build(const char **failed_path);
