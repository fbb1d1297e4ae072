/* Finds the stale descriptors, and opens what takes their place. */
#pragma once

#include "vfs/api/stale_fds.h"
#include "vfs/tree/descriptor.h"

/* Whether it is one that the supervisor has opened on a regular file of the host's. */
bool descriptor_is_of_host(const struct descriptor *descriptor);
/* Returns false if it is not stale. */
bool stale_fd_describe(const struct descriptor *descriptor, struct vfs_stale_fd *out);

/* Opens for reading the very file of such a descriptor, whatever has become of its name. */
int descriptor_reopen_hosts(const struct descriptor *descriptor, int flags, struct host_fd *out);

/*
 * Before the first write to a copy, and before it loses a name, since only its own descriptors keep
 * it: VFS_STALE_FDS if there are stale ones, or a mapping, once; else 0. `node` may be NULL.
 */
int stale_fds_check(struct node *node);
