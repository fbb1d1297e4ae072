/* The text of the links in /proc/PID. The resolver never goes by it. */
#pragma once

#include "vfs/tree/descriptor.h"

/* Returns the length. */
int proc_readlink(const struct vfs_caller *caller, struct node *link, char out[PATH_MAX]);
/* Such files have no node while they are open, since each open makes another inode. */
bool proc_name_open_file(const struct descriptor *descriptor, char out[PATH_MAX]);
