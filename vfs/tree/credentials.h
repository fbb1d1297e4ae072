/*
 * What a caller may do by a file's mode and mount alone. vfs/permission.h has the rest.
 *
 * As in the kernel, the checks are made for the thread's current credentials. Every walk of a path
 * sets them to its caller's, and they last until the session ends.
 */
#pragma once

#include "vfs/tree/owners.h"

/* NULL stands for the first credentials. */
void credentials_act_for(const struct vfs_caller *caller);

bool has_capability(int capability);
/* The ids that a new file gets. These and the groups below are as guests see them. */
struct owner acting_owner(void);
bool in_group(gid_t gid);

static inline bool may_own(const struct attributes *attr)
{
	return owner_shown(attr).uid == acting_owner().uid || has_capability(CAP_FOWNER);
}

static inline bool may_keep_setgid(const struct attributes *attr)
{
	return in_group(owner_shown(attr).gid) || has_capability(CAP_FSETID);
}

/* Without S_IXGRP, S_ISGID once asked for mandatory locks. */
static inline bool mode_sets_ids(mode_t mode)
{
	return (mode & S_ISUID) || ((mode & S_ISGID) && (mode & S_IXGRP));
}

/* `mode` is of R_OK, W_OK and X_OK. */
bool mode_allows(const struct attributes *attr, int mode);
/* The modes for which access(2) is sure to succeed with the first credentials. The caller holds the
 * node's lock. */
int permission_certain(const struct node *node);
/* Whether the node's mount lets anything about it change. */
int may_change(const struct node *node);
