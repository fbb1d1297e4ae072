/* The calls that make and remove names. Opening and renaming share these parts of them. */
#pragma once

#include "vfs/overlay/change.h"

/*
 * Makes a regular file in `parent`, which the caller has been found allowed to add a name to. With
 * no entry, the file has no name. -EEXIST if the name has been taken meanwhile.
 */
int create_file(const struct vfs_caller *caller, struct node *parent, struct entry *entry,
		int flags, mode_t mode, struct host_fd *out);

/* Whether `node` could lose this name: a directory must be empty, and no part of the view. */
int link_check_removable(struct entry *entry, struct node *node);

/* Adds the node's loss of one name to the change. */
void link_drop(struct change *change, struct node *node);
