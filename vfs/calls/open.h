#pragma once

#include "vfs/tree/tree.h"

/* Makes a regular file at a free name, which the caller has been found allowed to add. */
int open_new_file(const struct vfs_caller *caller, struct entry *entry, int flags, mode_t mode,
		  struct host_fd *out);

/* Opens a regular file, with no permission check. Flags that write copy it up. */
int open_content(struct vfs *vfs, struct node *node, int flags, struct host_fd *out);

/* R_OK and W_OK, as the flags need them. */
static inline int access_for(int flags)
{
	int access = flags & O_ACCMODE;

	return (access != O_WRONLY ? R_OK : 0) |
	       (access != O_RDONLY || (flags & O_TRUNC) ? W_OK : 0);
}
