/* The working directory and the umask. The kernel's own, for a guest, mean nothing. */
#pragma once

#include "vfs/tree/tree.h"

struct vfs_context {
	struct lock lock; /* keeps `cwd` pinned while a copy, made outside a session, pins it */
	atomic_uint references;
	struct node *_Atomic cwd; /* whoever reads it may use it until the session ends */
	atomic_uint umask;
};

void context_set_cwd(struct vfs_context *context, struct node *directory);
