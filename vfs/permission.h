/*
 * Permission checks, as the kernel makes them for the sandbox's one user. Root passes them, since
 * all that it changes is the scratch layer; seals hold against root too.
 */
#pragma once

#include "vfs/tree/tree.h"

int credentials_load(struct credentials *credentials);

static inline bool is_root(const struct vfs *vfs)
{
	return vfs->credentials.uid == 0;
}

static inline bool may_own(const struct vfs *vfs, const struct attributes *attr)
{
	return is_root(vfs) || attr->uid == vfs->credentials.uid;
}

bool in_group(const struct vfs *vfs, gid_t gid);

/* `mode` is of R_OK, W_OK and X_OK. */
int may_access(struct vfs *vfs, struct node *node, int mode);
/* The modes for which access(2) is sure to succeed. The caller holds the node's lock. */
int permission_certain(const struct vfs *vfs, const struct node *node);
/* Whether the node's mount lets anything about it change. */
int may_change(const struct node *node);
int may_add_name(struct vfs *vfs, struct node *directory);
int may_remove_name(struct vfs *vfs, struct entry *entry, struct node *node);
/* As may_access() with R_OK, but a seal is reported to the operator. */
int may_read_content(const struct vfs_caller *caller, struct node *node, int mode);
