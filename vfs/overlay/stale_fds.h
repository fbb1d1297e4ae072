/* Descriptors that still lead to the host's file, though that has been copied up. */
#pragma once

#include "vfs/tree/tree.h"

/* Before the first write or lock on the copy: VFS_STALE_FDS if there are any, once; else 0. */
int lagging_check(struct vfs *vfs, struct node *node);
