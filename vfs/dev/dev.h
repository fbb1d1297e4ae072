/* The devices in /dev. /dev/pts shows the terminals that belong to the sandbox, and no others. */
#pragma once

#include "vfs/lower/listing.h"

/* `terminal` is the launcher's pty, or none. */
int dev_init(struct vfs *vfs, struct host_fd terminal);
void dev_destroy(struct vfs *vfs);

/* A device node anywhere else gives -EACCES, as on a nodev mount. */
int dev_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out);

bool dev_has_terminal(struct vfs *vfs, const char *name);
int dev_list_terminals(struct vfs *vfs, struct name_visitor visitor);
/* Whether the node is /dev/pts, or in it. */
bool dev_is_terminal_place(struct node *node);
