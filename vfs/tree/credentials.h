/* What the sandbox's one user may do by a file's mode and mount alone. vfs/permission.h has the
 * rest. */
#pragma once

#include "vfs/tree/tree.h"

int credentials_load(struct credentials *credentials);

static inline bool is_root(void)
{
	return vfs.credentials.uid == 0;
}

static inline bool may_own(const struct attributes *attr)
{
	return is_root() || attr->uid == vfs.credentials.uid;
}

bool in_group(gid_t gid);

/* Those of R_OK, W_OK and X_OK that the mode grants. */
int mode_grants(const struct attributes *attr);
/* The modes for which access(2) is sure to succeed. The caller holds the node's lock. */
int permission_certain(const struct node *node);
/* Whether the node's mount lets anything about it change. */
int may_change(const struct node *node);
