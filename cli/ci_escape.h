/*
 * Keeps output from reading as a CI runner's command: `::name` at the start of a line, `##[name]`,
 * `##vso[` and their like anywhere, and GitLab's section marks. A backslash is put in each. Runners
 * skip or ignore spaces and invisible characters, so only visible ASCII counts.
 */
#pragma once

#include "base/wire.h"

/* Starts zeroed, at the start of a line. */
struct ci_escaper {
	bool in_line;	  /* past its first visible character */
	bool after_colon; /* which was that, and is the last so far */
	bool in_marker;	  /* after `##` and letters */
	char recent[16];
};

void ci_escape(struct ci_escaper *escaper, const uint8_t *bytes, size_t size,
	       struct wire_writer *out);

/* Whether what somebody else writes next could complete a command. */
bool ci_escaper_is_in_command(const struct ci_escaper *escaper);

/* Ends the line, if one has begun. */
void ci_escape_end_line(struct ci_escaper *escaper, struct wire_writer *out);
