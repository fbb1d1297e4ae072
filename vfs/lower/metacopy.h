/*
 * A metacopy is a file of the layer that has its own names, mode and times, but whose content is
 * still that of the host's file at its origin. It gets a copy of that when a guest writes to it.
 *
 * It shows the host's edits in place, as a further name of the file would, and is judged anew at
 * each use. While its origin is its only name, it also shows a file that the host puts there. Under
 * another name it never does: its content is then lost, and opening it gives ESTALE.
 */
#pragma once

#include "vfs/tree/tree.h"

/* A smaller file is copied, which keeps its base and frees it from the host's. */
bool metacopy_pays_off(uint64_t size);

/* Whether the host's file, which is neither withheld nor a database, can do without a copy. */
bool metacopy_suits(struct node *node, const struct statx *status);

/* Whether a metacopy's content is this file, found at its origin. Needs the node's lock. */
bool metacopy_shows(const struct node *node, const struct statx *status);

/* Whether this name should show the host's file, with this status. Needs `vfs.changes` too. */
bool metacopy_gives_way(const struct node *node, const struct entry *entry,
			const struct statx *status);

/* For a new node of the host's: it takes over the descriptors of a metacopy that has gone. */
void metacopy_succeed(struct node *node);
