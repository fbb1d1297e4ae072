/* The text of the links in /proc/PID. The resolver never goes by it. */
#pragma once

#include "vfs/tree/tree.h"

/* Returns the length. */
int proc_readlink(const struct vfs_caller *caller, struct node *link, char out[PATH_MAX]);
