#pragma once

#include "vfs/tree.h"

/* Makes the root and all the parts. On failure, `*failed_path` is the part at fault. */
int view_build(struct vfs *vfs, const struct view *view, const char **failed_path);
