/*
 * Pausing a sandbox, so that the review helper can read its layer at one moment, and replace it.
 *
 * The helper asks the launcher, which makes a pair of sockets. The supervisor gets one end, stops
 * every guest, and sends `struct pause_answer`. The helper and the launcher both hold the other
 * end, and the sandbox goes on once both have closed it. So if the helper dies, the launcher can
 * first have an interrupted apply completed. If `journal` is another file by then, the supervisor
 * reads it.
 *
 * A stop cuts a blocked write or receive short, which a program that handles no signal does not
 * expect. So a pause that needs only the journal to hold still stops nobody: the guests' calls on
 * names wait, and their open files may change. The order for it has 0 in place of SIGSTOP.
 */
#pragma once

#include <stdint.h>

/* The text of the request for such a pause. */
#define PAUSE_JOURNAL_ONLY "journal"

enum {
	/* How many ids and backing numbers are the helper's to give out. */
	PAUSE_IDS = 1 << 24,
	/* The helper sends this byte after a sync: what guests have read so far is no base any
	 * more. */
	PAUSE_FORGET_READS = 1,
	/* It sends this one if the new journal has the same files as the old. */
	PAUSE_SAME_FILES = 2,
	/* This one takes that back, for a second journal in the same pause. */
	PAUSE_OTHER_FILES = 4,
};

struct pause_answer {
	int64_t error; /* -ENOENT if the sandbox keeps no journal */
	uint64_t first_id;
};
