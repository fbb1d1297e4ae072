/*
 * The scratch layer's log: a header, then checksummed frames, each of which takes effect whole or
 * not at all. docs/scratch-format.md has the layout; records.h says what frames hold. The owner
 * does the locking.
 */
#pragma once

#include "base/fd.h"
#include "base/wire.h"

enum {
	JOURNAL_VERSION = 1,
	JOURNAL_HEADER_BYTES = 16,
	JOURNAL_FRAME_HEADER_BYTES = 16,
};

struct journal {
	struct host_fd directory; /* borrowed */
	struct host_fd file;	  /* none: nothing is recorded */
	uint64_t size;
	uint64_t size_when_rewritten;
	uint64_t last_mark; /* the offset of the last empty frame, or 0 */
	bool unsynced;
	struct wire_writer pending; /* the records of the next frame */
};

typedef int journal_frame_reader(void *self, struct wire_reader *frame);

static inline bool journal_enabled(const struct journal *journal)
{
	return host_fd_valid(journal->file);
}

/*
 * Reads a journal's bytes, and returns how many of them are whole: a frame that a crash cut short
 * is left out. -EPROTONOSUPPORT means a newer format, and -EBADMSG damage.
 */
ssize_t journal_parse(const void *bytes, size_t size, journal_frame_reader *read, void *self);

/* Replays the journal in `directory`, or starts one. A journal with an error is left as it is. */
int journal_open(struct journal *journal, struct host_fd directory, journal_frame_reader *read,
		 void *self);
void journal_close(struct journal *journal);

/* Writes what is pending as one frame. On failure the file and `pending` are as they were. */
int journal_flush(struct journal *journal);
/* Adds a mark, an empty frame, which says that the data of all frames before it is on the disk. */
int journal_sync(struct journal *journal);
/* The first mark among these bytes, or NULL. They need not be whole frames. */
const char *journal_find_mark(const char *bytes, size_t size);

/* Whether a rewrite would pay. */
bool journal_bloated(const struct journal *journal);

/* Replaces the journal, atomically, by one that `write` fills. */
int journal_rewrite(struct journal *journal, int (*write)(void *self, struct journal *fresh),
		    void *self);
