/* What a new file takes from its directory's extended attributes. */
#pragma once

#include "vfs/tree/tree.h"

/* Gives it the directory's default access control list. Without one, the umask is to apply. */
bool xattr_inherit_list(struct node *parent, struct node *node);
