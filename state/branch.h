/*
 * A branch is a new directory, shaped like a sandbox, that has the same files as another. A fork, a
 * checkpoint and the sandbox of `run --from` are branches. Neither side can affect the other, and
 * either may be removed first.
 *
 * A branch may share a frozen layer with its origin. Such a directory must stay in the state
 * directory, below `sandboxes/` or `transient/` and at most BRANCH_DEEPEST levels below that. There
 * it can be renamed freely, as a whole.
 */
#pragma once

#include "state/sandbox.h"

enum {
	BRANCH_DEEPEST = 4
};

enum branch_kind {
	BRANCH_DURABLE,	 /* its content is on the disk on return; its own name may not be yet */
	BRANCH_UNSYNCED, /* for one that a power cut may destroy, as that of a --rm run */
};

/*
 * Fills the empty directory `to`, which nobody else uses. `from` has its info and no interrupted
 * apply, and is locked or paused; see sandbox_lock_or_pause(). It may be frozen on the way, which
 * changes none of its files.
 *
 * The branch gets the layer, the notes of damage and every `info` file, but no output and no other
 * subdirectory. After a failure or a kill it is incomplete, so make it among the transient
 * sandboxes, and then rename it.
 */
int branch_make(const struct state *state, struct sandbox *from, struct host_fd to,
		enum branch_kind kind);

/* Bytes on the disk. */
struct branch_sizes {
	uint64_t own; /* of its journal and backing files, and a frozen layer that only it uses */
	uint64_t shared; /* of a frozen layer that others use too */
};

/* For a sandbox or a branch, which need not be locked. Checkpoints in it are not counted. */
struct branch_sizes branch_measure(struct host_fd directory);
/* Only what lies above its frozen layer. */
uint64_t branch_measure_live(struct host_fd directory);

/*
 * Removes the frozen layers that have no user left. sandbox_remove() does this by itself; call it
 * after removing a branch in any other way.
 */
void branch_free_unused(const struct state *state);
