/* Frees what the tree no longer needs, by mark and sweep, and compacts the journal. */
#pragma once

#include "vfs/tree/tree.h"

/* `growth` is how far the tree may grow between two collections; 0 for the default. */
int reclaim_start(size_t growth);

/* Empties the caches, but for what guests have open. No session may be running. */
void reclaim(void);
/* Closes the host's directories. Each is opened again by its path. No session may be running. */
void reclaim_descriptors(void);

/* After each session: does whatever is due, if it can keep the others out soon enough. */
void reclaim_if_due(void);
