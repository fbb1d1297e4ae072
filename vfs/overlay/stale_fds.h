/* Finds the descriptors that still lead to the host's file, though that has been copied up. */
#pragma once

#include "vfs/api/stale_fds.h"
#include "vfs/tree/tree.h"

/* Whether a descriptor with this inode behind it is stale. `node` may be NULL. */
bool stale_fds_include(struct node *node, struct file_id file);

/* Before the first write or lock on the copy: VFS_STALE_FDS if there are any, once; else 0. */
int stale_fds_check(struct node *node);
