#pragma once

#include "vfs/tree/tree.h"

/* The node's attributes as guests see them. `real` is its backing or host file's, if at hand. */
int status_of(struct vfs *vfs, struct node *node, const struct statx *real, struct statx *out);
