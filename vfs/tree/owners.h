/*
 * A node stores its owner as the host would, so that a sandbox can be continued with or without
 * --root. When an ordinary user gives that option, guests see the user's files as root's.
 */
#pragma once

#include "vfs/tree/tree.h"

struct owner owner_shown(const struct attributes *attr);
/* Gives `attr` the owner that guests are to see, but for an id that is NO_ID. Root's file is stored
 * as the operator's if `directory` is the operator's. */
void owner_store(struct attributes *attr, struct owner shown, struct node *directory);
