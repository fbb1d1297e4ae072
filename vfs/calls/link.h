/* What the calls that make and remove names share. */
#pragma once

#include "vfs/overlay/change.h"

/* A node for a new file in `parent`, with the owner, group and mode that Linux would give it. */
struct node *names_new_node(const struct vfs_caller *caller, struct node *parent, mode_t mode,
			    const char *link);

/* Gives a new node its first name. -EEXIST if the name has been taken meanwhile. */
int names_insert(struct vfs *vfs, struct entry *entry, struct node *node);

/* Whether the name could be taken from `node`: a directory must be empty, and no part of the view.
 */
int names_check_removable(struct vfs *vfs, struct entry *entry, struct node *node);

/* Adds the node's loss of one name to the change. */
void names_drop(struct change *change, struct node *node);
