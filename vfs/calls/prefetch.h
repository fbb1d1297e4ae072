/* Who asks about a few names in a directory will likely ask about the rest. */
#pragma once

#include "vfs/tree/tree.h"

/* Of names. A directory with more is left to vfs/lower/readahead.h. */
enum {
	PREFETCH_MOST_BYTES = 256 << 10
};

/* After such a question, about `inode`. May put every name of the directory in the guests' look-up
 * cache. */
void prefetch_consider(struct vfs *vfs, struct node *directory, uint64_t inode);
