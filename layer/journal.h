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
	/* Each time that it has grown by this, the launcher considers writing it anew. */
	JOURNAL_STEP_BYTES = 4 << 20,
};

/* Starts as JOURNAL_NONE. */
struct journal {
	struct host_fd directory; /* borrowed */
	struct host_fd file;	  /* none: nothing is recorded */
	uint64_t size;	    /* while it is parsed, the offset of the frame that is being read */
	uint32_t version;   /* of the bytes that were parsed */
	uint64_t last_mark; /* the offset of the last empty frame, or 0 */
	bool unsynced;
	bool has_partial_frame;	    /* beyond `size`; the next write cuts it off */
	struct wire_writer pending; /* the records of the next frame */
};

#define JOURNAL_NONE ((struct journal){.file = {-1}})

/* An error ends the reading. */
typedef int record_reader(void *self, const struct record *record);

static inline bool journal_enabled(const struct journal *journal)
{
	return host_fd_valid(journal->file);
}

/*
 * Gives each record of the next frame to `take`, and then adds the frame to the journal's `size`.
 * -EPROTONOSUPPORT means a newer format, and -EBADMSG damage or a frame that is not whole.
 */
int journal_take_frame(struct journal *journal, struct wire_reader *file, record_reader *take,
		       void *self);

/*
 * Reads the journal in `directory` without changing it, or starts one. It must be of this version,
 * and end in a whole frame; layer_prepare_run() sees to that.
 */
int journal_open(struct journal *journal, struct host_fd directory, record_reader *take,
		 void *self);
void journal_close(struct journal *journal);

/* Adds to the pending frame, if the journal is enabled. The next flush reports a failure. */
void journal_add(struct journal *journal, const struct record *record);
/* Writes what is pending as one frame. A failure leaves earlier frames and `pending` intact. */
int journal_flush(struct journal *journal);
/* Adds a mark, an empty frame, which says that the data of all frames before it is on the disk. */
int journal_sync(struct journal *journal);

/* For a journal whose file is empty. */
int journal_write_header(struct journal *journal);
