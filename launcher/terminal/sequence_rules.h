/*
 * The allow-list of control sequences. Those that draw on the screen pass, and so do questions
 * about the screen. Anything else could reach the clipboard, files, a printer or the window, and is
 * dropped.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum sequence_verdict {
	SEQUENCE_DROP,
	SEQUENCE_SILENT,
	SEQUENCE_QUERY, /* the terminal may answer, or change what its keys send */
};

enum {
	MOST_PARAMETERS = 32
};

/* What follows ESC [. */
struct control_sequence {
	char name[8]; /* all but the parameters: "?h" for "?1;25h" */
	unsigned parameters[MOST_PARAMETERS];
	size_t count; /* at least 1, since one that is left out counts as 0 */
};

bool control_sequence_parse(const char *text, struct control_sequence *out);

/* Not for "?h" and "?l", whose modes launcher/terminal/screen_modes.h judges one by one. */
enum sequence_verdict judge_control(const struct control_sequence *control);

/* `text` follows ESC. */
enum sequence_verdict judge_escape(const char *text);

/* `text` follows ESC, and lacks the terminator: "]0;title". */
enum sequence_verdict judge_string(const char *text, bool may_set_clipboard);
