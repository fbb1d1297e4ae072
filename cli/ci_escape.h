/*
 * Keeps output from reading as a CI runner's command: `::name` at the start of a line, `##[name]`,
 * `##vso[` and their like anywhere, and GitLab's section marks. A backslash is put in each. Runners
 * skip or ignore spaces and invisible characters, so only visible ASCII counts.
 */
#pragma once

#include "base/wire.h"

/* Starts zeroed, at the start of a line. */
struct defuser {
	bool in_line;	  /* past its first visible character */
	bool after_colon; /* which was that, and is the last so far */
	bool in_marker;	  /* after `##` and letters */
	char recent[16];
};

void defuse(struct defuser *defuser, const uint8_t *bytes, size_t size, struct wire_writer *out);

/* Whether what somebody else writes next could complete a command. */
bool defuser_is_primed(const struct defuser *defuser);

/* Ends the line, if one has begun. */
void defuse_end_line(struct defuser *defuser, struct wire_writer *out);
