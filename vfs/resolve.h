/*
 * The one path resolver. It walks the tree in memory, a component at a time, so `..` and symbolic
 * links can lead nowhere but to the view. Callers are in a session.
 */
#pragma once

#include "vfs/tree/descriptor.h"

/* The file that the path leads to; its last component may be missing. */
int resolve(const struct vfs_caller *caller, struct vfs_path path, struct place *out);
/* The file must exist. */
int resolve_existing(const struct vfs_caller *caller, struct vfs_path path, struct place *out);
/* For O_CREAT: a slash after the last name gives EISDIR, whatever has that name. */
int resolve_to_create(const struct vfs_caller *caller, struct vfs_path path, struct place *out);
/* For calls that make or remove a name: a trailing slash follows no link, and is only noted. */
int resolve_name(const struct vfs_caller *caller, struct vfs_path path, struct place *out);

/*
 * A name can change hands between its look-up and its use, by a guest or on the host. The attempt
 * then fails with -ESTALE, and starts again.
 */
#define retry_while_stale(attempt)                                               \
	({                                                                       \
		int outcome = -ESTALE;                                           \
		for (int tries = 0; tries < 1000 && outcome == -ESTALE; tries++) \
			outcome = (attempt);                                     \
		outcome;                                                         \
	})
