/*
 * Finds out what a power cut has lost of a scratch layer; durability.h says how that can be told.
 * The supervisor never needs this, because the launcher saves a recovered layer before a run.
 */
#pragma once

#include "vfs/tree.h"

enum interruption {
	INTERRUPTION_NONE,     /* the disk has stayed mounted since the latest run began */
	INTERRUPTION_UNLIKELY, /* it seems so, but the kernel uses its mount ids again */
	INTERRUPTION_POSSIBLE,
};

/* Notes which mount the sandbox is on. Whatever was lost before must have been dealt with. */
int recovery_note_mount(struct host_fd sandbox);
enum interruption recovery_interruption(struct host_fd sandbox);

/* Whether a power cut came before the files that describe a new sandbox had reached the disk. */
bool recovery_is_stillborn(struct host_fd sandbox);

/* Whether the bad frame at `offset` is one that was never written out whole, rather than damage. */
bool recovery_is_torn(const char *journal, size_t size, size_t offset);

/*
 * Returns the offset of the first frame whose data was lost, or 0. `written` is when the journal
 * was last written.
 */
uint64_t recovery_first_loss(struct vfs *vfs, enum interruption interruption, time_t written);

/* Drops the names of new files that never reached the disk. Returns whether there were any. */
bool recovery_drop_missing(struct vfs *vfs);
