/*
 * Named pipes. Each has a twin in the scratch layer, so a FIFO of the host is never opened. The
 * twin is opened without blocking; an opener that must wait keeps its end in `struct vfs_wait`.
 */
#pragma once

#include "vfs/tree/tree.h"

int fifo_open(const struct vfs_caller *caller, struct node *node, int flags, struct host_fd *out);
void fifo_remove_twin(struct node *node);
/* Goes on with the open that made `wait`. */
int fifo_resume_open(struct vfs_wait *wait, int flags, struct host_fd *out);
