/* The devices in /dev. /dev/pts shows the terminals that belong to the sandbox, and no others. */
#pragma once

#include "vfs/tree/tree.h"

/* Of /dev/pts. */
extern const struct directory_ops dev_terminals_ops;

/* A device node anywhere else gives -EACCES, as on a nodev mount. */
int dev_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out);

/* Whether the node is /dev/pts, or in it. */
bool dev_is_terminal_place(struct node *node);
