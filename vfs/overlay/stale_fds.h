/* Finds the stale descriptors, and opens what takes their place. */
#pragma once

#include "vfs/api/stale_fds.h"
#include "vfs/tree/descriptor.h"

/* Whether it is one that the supervisor has opened on a regular file of the host's. */
bool descriptor_is_of_host(const struct descriptor *descriptor);
/* Returns false if it is not stale. */
bool stale_fd_describe(const struct descriptor *descriptor, struct vfs_stale_fd *out);

/* Before the first write to the copy: VFS_STALE_FDS if there are any, or a mapping, once; else 0.
 */
int stale_fds_check(struct node *node);
