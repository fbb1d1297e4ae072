/* The files whose mappings the next replacement is to look for; see vfs/api/stale_fds.h. */
#pragma once

#include "vfs/tree/tree.h"

void stale_maps_add(struct node *node);
