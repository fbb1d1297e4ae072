/* Frees what the tree no longer needs, by mark and sweep. No session may be running. */
#pragma once

#include "vfs/tree.h"

/* Empties the look-up caches, but for what guests have open, and frees what no name leads to. */
void sweep(struct vfs *vfs);

/* After a sweep with no guests: removes every file of the scratch layer that no node uses. */
int sweep_backing_files(struct vfs *vfs);
