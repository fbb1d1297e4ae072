#pragma once

#include "vfs/overlay/change.h"

/* A change of one file's metadata, in the order in which its steps are taken. */
struct metadata_edit {
	/* Returns an error, 1 if a file of the host would stay as it is, or 0. */
	int (*check)(struct node *node, const void *request);
	/* The node has been copied up, and the change has begun. */
	int (*make)(struct change *change, struct node *node, const void *request);
	const void *request;
	/* The answer for a file that is not the tree's to change; 0 pretends, where that is
	 * harmless. */
	int unsupported;
};

int metadata_change(const struct vfs_caller *caller, struct vfs_path path,
		    const struct metadata_edit *edit);
/* Takes the set-id bits from a copy that the caller has truncated, if Linux would. */
int metadata_note_truncation(struct node *node);

/*
 * touch(1) and truncate(1) open a file for writing, and never write. So they get the host's file
 * to read, and the ftruncate(2) of truncate(1) is made for it. Returns the flags to open with.
 */
int metadata_open_flags(const struct vfs_caller *caller, struct node *node, int flags);
