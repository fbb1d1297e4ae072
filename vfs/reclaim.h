/* Frees what the tree no longer needs, by mark and sweep. No session may be running. */
#pragma once

#include "vfs/tree/tree.h"

/* Empties the look-up caches, but for what guests have open, and frees what no name leads to. */
void sweep(struct vfs *vfs);
