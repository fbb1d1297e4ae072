/*
 * The layer's log: a header, then checksummed frames of records. Each frame takes effect whole or
 * not at all. docs/scratch-format.md has the layout. The owner does the locking.
 */
#pragma once

#include "base/fd.h"
#include "layer/record.h"

#define JOURNAL_NAME "journal"
#define JOURNAL_MAGIC "cordon-layer"

enum {
	JOURNAL_VERSION = 2,
	JOURNAL_HEADER_BYTES = 16,
	JOURNAL_FRAME_HEADER_BYTES = 16,
};

/* Starts as JOURNAL_NONE. */
struct journal {
	struct host_fd directory; /* borrowed */
	struct host_fd file;	  /* none: nothing is recorded */
	uint64_t size;	  /* while it is parsed, the offset of the frame that is being read */
	uint32_t version; /* of the bytes that were parsed */
	uint64_t size_when_rewritten;
	uint64_t last_mark; /* the offset of the last empty frame, or 0 */
	bool unsynced;
	bool has_partial_frame;	    /* beyond `size`; the next write cuts it off */
	struct wire_writer pending; /* the records of the next frame */
	bool is_rewrite;	    /* it is not in use yet, so frames may end anywhere */
	int rewrite_error;
};

#define JOURNAL_NONE ((struct journal){.file = {-1}})

/* An error ends the reading. */
typedef int record_reader(void *self, const struct record *record);

static inline bool journal_enabled(const struct journal *journal)
{
	return host_fd_valid(journal->file);
}

/*
 * Gives each record among a journal's bytes to `take`, and leaves out a frame that a crash cut
 * short. Sets the journal's `size` and `last_mark` as far as it got. -EPROTONOSUPPORT means a newer
 * format, and -EBADMSG damage.
 */
int journal_parse(struct journal *journal, const void *bytes, size_t size, record_reader *take,
		  void *self);

/* The same for the one frame that starts these bytes, which must be whole and is no mark. */
int journal_parse_frame(const void *bytes, size_t size, record_reader *take, void *self);

/*
 * Parses the journal in `directory` without changing it, or starts one. One of an earlier version
 * cannot be added to, and gives -EPROTONOSUPPORT; layer_save() brings it up to date.
 */
int journal_open(struct journal *journal, struct host_fd directory, record_reader *take,
		 void *self);
void journal_close(struct journal *journal);

/* Adds to the pending frame, if the journal is enabled. The next flush reports a failure. */
void journal_add(struct journal *journal, const struct record *record);
/* Starts an empty journal with the frame that names its frozen layer, if that has an id. */
int journal_begin_frozen(struct journal *journal, const struct frozen_layer *layer);
/* Writes what is pending as one frame. A failure leaves earlier frames and `pending` intact. */
int journal_flush(struct journal *journal);
/* Adds a mark, an empty frame, which says that the data of all frames before it is on the disk. */
int journal_sync(struct journal *journal);

/* Whether a rewrite would pay. */
bool journal_bloated(const struct journal *journal);

/* Replaces the journal, atomically, by one that `fill` adds records to. Their data must be synced.
 */
int journal_rewrite(struct journal *journal, int (*fill)(void *self, struct journal *fresh),
		    void *self);
