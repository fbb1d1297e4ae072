#pragma once

#include "vfs/tree/tree.h"

/* Makes the root and all the parts. On failure, `*failed_path` is the part at fault. */
int view_build(struct vfs *vfs, const struct view *view, const char **failed_path);

/* If the kernel's name for a file lies in the home's source, what follows that; else NULL. */
const char *view_rest_in_home(const struct vfs *vfs, const char *host_path);
/* If it lies in the image, the path at which guests see it; else NULL. */
const char *view_path_in_image(const struct vfs *vfs, const char *host_path);
