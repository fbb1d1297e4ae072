/* Tells the operator of changes that have been made, if there is a hook for that. */
#pragma once

#include "vfs/tree/tree.h"

/* `to` may be NULL. */
void audit_name(const struct vfs_caller *caller, enum vfs_change_kind kind, struct entry *entry,
		struct entry *to);
void audit_file(const struct vfs_caller *caller, enum vfs_change_kind kind, struct node *node);
/* Gives the path that the file had at first, by whatever name it is opened now. */
void audit_opening(const struct vfs_caller *caller, struct node *node, bool reads);
