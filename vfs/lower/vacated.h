/*
 * A guest removes a file of its own making, and the host has meanwhile made one of that name too.
 * The sandbox then has no change there, but the guest counts on the name being free: `rm -r dist;
 * mkdir dist` does, and so does a `git merge` that puts its stash back. So that version of the
 * host's file stays hidden until the run ends or the layer is reloaded. Nothing is journaled.
 */
#pragma once

#include "vfs/tree/tree.h"

/* For an entry that is about to become empty, and no change. The caller holds no directory's lock.
 */
void vacated_note(struct entry *entry);

/* `status` is that of the host's file at the entry. */
static inline bool vacated_hides(const struct entry *entry, const struct statx *status)
{
	return entry->vacated && entry->vacated == ctime_ns(status);
}
