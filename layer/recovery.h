/*
 * Finds out what a power cut has lost of a layer. A record that depends on unsynced data carries an
 * expectation of its backing file, and the journal ends before the first one that does not hold.
 * The supervisor never needs this, because the launcher saves a recovered layer before a run.
 */
#pragma once

#include "layer/tree.h"

enum interruption {
	INTERRUPTION_NONE,     /* the disk has stayed mounted since the latest run began */
	INTERRUPTION_UNLIKELY, /* it seems so, but the kernel uses its mount ids again */
	INTERRUPTION_POSSIBLE,
};

/* Notes which mount the sandbox is on. Whatever was lost before must have been dealt with. */
int recovery_note_mount(struct host_fd sandbox);
enum interruption recovery_interruption(struct host_fd sandbox);

/* Whether a power cut came before the files that describe a new sandbox had reached the disk. */
bool recovery_was_never_stored(struct host_fd sandbox);

/* Whether backing files lie there without a journal, and no power cut can be the reason. */
bool recovery_misses_journal(struct host_fd sandbox);

/* Adds the bytes of a mark, which is an empty frame. */
void recovery_put_mark(struct wire_writer *out);

/* Whether the bad frame at `offset` is one that was never written out whole, rather than damage. */
bool recovery_is_torn(const char *journal, size_t size, size_t offset);

/*
 * Returns the offset of the first frame whose data was lost, or 0. `written` is when the journal
 * was last written.
 */
uint64_t recovery_first_loss(struct layer *layer, enum interruption interruption, time_t written);

/* Whether the node's backing file is there, but falls short of what its record expects. */
bool recovery_finds_unwritten(struct layer *layer, const struct layer_node *node);

/* Drops the names of new files that never reached the disk. Returns whether there were any. */
bool recovery_drop_missing(struct layer *layer);
