/*
 * For a directory that is too large to prefetch whole. Whoever lists one and then asks about each
 * name goes in the order of the listing or, like find(1), of the inodes. So names are fetched a
 * window ahead, and none twice. Only the latest such listing is followed.
 */
#pragma once

#include "vfs/tree/tree.h"

int readahead_create(struct vfs *vfs);
void readahead_destroy(struct vfs *vfs);

/* A guest is being given this name. `is_first` starts a listing. */
void readahead_note_listed(struct vfs *vfs, const struct node *directory,
			   const struct dir_name *found, bool is_first);

/* After a question about that inode. Returns false if another directory is being followed. */
bool readahead_consider(struct vfs *vfs, struct node *directory, uint64_t inode);
