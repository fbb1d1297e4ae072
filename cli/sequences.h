/*
 * Watches a guest's output for control sequences that make a terminal answer. The answer arrives as
 * if typed, so whoever reads the terminal next would get it: the operator's shell, for one. Only
 * sequences known to have no answer count as silent.
 */
#pragma once

#include "base/wire.h"

enum sequence_state {
	SEQUENCE_TEXT,
	SEQUENCE_ESCAPE,  /* after ESC */
	SEQUENCE_CONTROL, /* after ESC [ */
	SEQUENCE_COMMAND, /* after ESC ], up to its number's end */
	SEQUENCE_STRING,  /* the body of that or of another string */
};

/* Starts zeroed. */
struct sequence_filter {
	bool drop_queries; /* nobody is there to take the answers */
	bool drop_returns; /* the terminal puts a CR before each LF by itself */
	bool query_passed; /* until the caller clears it */

	enum sequence_state state;
	char held[256]; /* the start of a sequence that cannot be judged yet */
	size_t held_size;
	bool string_passes;
	bool lead_held;		/* 0xc2, which starts the C1 controls in UTF-8 */
	unsigned continuations; /* that the current UTF-8 character still needs */
};

/* Appends to `out` what the terminal may have of `data`. */
void sequence_filter_feed(struct sequence_filter *filter, const uint8_t *data, size_t size,
			  struct wire_writer *out);

/*
 * Ends a sequence that the guest left open, so that it cannot swallow what others print next, and
 * any reporting that it may have left on.
 */
void sequence_filter_finish(struct sequence_filter *filter, struct wire_writer *out);
