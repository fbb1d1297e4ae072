/*
 * Who asks about a few names in a directory will likely ask about the rest, so those are put in the
 * look-up cache ahead of need.
 *
 * Some directories are too large to fetch whole. Whoever lists one and then asks about each name
 * goes in the order of the listing or, like find(1), of the inodes. So there, names are fetched a
 * window ahead, and none twice. Only the latest such listing is followed.
 */
#pragma once

#include "vfs/tree/tree.h"

enum {
	PREFETCH_MOST_BYTES = 256 << 10 /* of names; a directory with more is too large */
};

/* A guest is being given this name of such a large directory. `is_first` starts a listing. */
void prefetch_note_listed(const struct node *directory, const struct dir_name *found,
			  bool is_first);

/* After a guest has asked about the file with this inode in the directory. */
void prefetch_consider(struct node *directory, uint64_t inode);
