/* Files that have no name. Their backing files stay for as long as a guest has them open. */
#pragma once

#include "vfs/tree/tree.h"

struct orphan_batch {
	uint64_t backings[16];
	size_t count;
};

/* These three need `vfs.changes`. The first returns false if the node is an orphan already. */
bool orphans_add(struct vfs *vfs, struct node *node);
/* Takes a few that are closed off the list. Unless `now`, it does so only every so often. */
void orphans_collect(struct vfs *vfs, bool now, struct orphan_batch *out);
/* Tries them all, and removes their files at once. For when room has run out. */
void orphans_free_closed(struct vfs *vfs);

/* Freeing a large file is slow, so this runs without the lock. */
void orphans_remove(struct vfs *vfs, const struct orphan_batch *batch);

/* After a sweep with no guests: removes every file of the scratch layer that no node uses. */
int orphans_remove_leftovers(struct vfs *vfs);
