/*
 * Filters a guest's output on its way to the operator's terminal. A control sequence is held until
 * it is whole, and then passed or dropped in one piece, so the terminal is never left inside one.
 *
 * The answer to a query arrives as if typed, so whoever reads the terminal next would get it: the
 * operator's shell, for one.
 */
#pragma once

#include "launcher/terminal/screen_modes.h"

/* Those of ECMA-48, section 5, as DEC's terminals and their emulators parse it. */
enum sequence_state {
	SEQUENCE_TEXT,
	SEQUENCE_ESCAPE,     /* after ESC */
	SEQUENCE_CONTROL,    /* after ESC [ */
	SEQUENCE_STRING,     /* after ESC ], ESC P and their like */
	SEQUENCE_STRING_END, /* after an ESC in that */
};

/* Starts zeroed. */
struct sequence_filter {
	bool drop_queries; /* nobody is there to take the answers */
	bool drop_returns; /* the terminal puts a CR before each LF by itself */
	bool may_set_clipboard;
	bool query_passed; /* until the caller clears it */
	bool only_draws;   /* bells, and the saving of titles, are dropped too */
	struct screen_modes modes;
	struct wire_writer drawn; /* what has passed since the alternate screen was entered */
	bool drew_too_much;	  /* for that to be kept */

	enum sequence_state state;
	struct wire_writer held; /* the sequence so far, without its ESC */
	bool is_spoiled;	 /* it is too long, or has a byte that does not belong */
	uint8_t character[4];	 /* the start of one in UTF-8 */
	size_t character_size;
};

/* Appends to `out` what the terminal may have of `data`. */
void sequence_filter_feed(struct sequence_filter *filter, const uint8_t *data, size_t size,
			  struct wire_writer *out);

/* Appends to `out` what draws the alternate screen again, unless `drew_too_much`. */
void sequence_filter_redraw(const struct sequence_filter *filter, struct wire_writer *out);

void sequence_filter_free(struct sequence_filter *filter);
