/* The files whose mappings the next replacement is to look for; see vfs/api/stale_fds.h. */
#pragma once

#include "vfs/tree/tree.h"

void stale_maps_add(struct node *node);

/* Whether the process may map the host's file. It goes by the inode's number alone. */
bool stale_maps_exist(pid_t pid, const struct node *node);
