/* Files that have no name. Their backing files stay for as long as a guest has them open. */
#pragma once

#include "vfs/tree/tree.h"

struct orphan_batch {
	uint64_t backings[16];
	size_t count;
};

/* Returns false if the node is an orphan already, or its file is frozen. Needs `vfs.changes`. */
bool orphans_add(struct node *node);
/* Takes a few that are closed off the list. Unless `now`, it does so only every so often. Needs
 * `vfs.changes`. */
void orphans_collect(bool now, struct orphan_batch *out);
/* Tries them all, and removes their files at once. For when room has run out. Needs `vfs.changes`.
 */
void orphans_free_closed(void);

/* Freeing a large file is slow, so this runs without the lock. */
void orphans_remove(const struct orphan_batch *batch);
