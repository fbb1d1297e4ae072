/*
 * cordon's lines that wait while a full-screen program has the terminal. The window's title shows
 * the latest, and the first of a run also becomes a desktop notification.
 */
#pragma once

#include "base/text.h"
#include "base/wire.h"

/* Starts zeroed. */
struct held_lines {
	struct text_list lines;
	size_t dropped; /* past the cap */
	bool has_title; /* the terminal has saved its own, and shows ours */
	bool has_notified;
};

/* `line` is masked and escaped, as say() does it. */
void held_lines_add(struct held_lines *held, const char *line);

/* Appends to `out` the sequences that tell of the lines, if there are any. */
void held_lines_announce(struct held_lines *held, struct wire_writer *out);

/* Appends to `out` what restores the title. */
void held_lines_end_title(struct held_lines *held, struct wire_writer *out);

/* Prints and forgets them. */
void held_lines_release(struct held_lines *held);

/* Appends to `out` a desktop notification, which a terminal that has none ignores. */
void put_notification(const char *line, struct wire_writer *out);
