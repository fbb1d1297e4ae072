/* Who asks about a few names in a directory will likely ask about the rest. */
#pragma once

#include "vfs/tree.h"

/* After such a question. May put every name of the directory in the guests' look-up cache. */
void prefetch_consider(struct vfs *vfs, struct node *directory);
