/*
 * Whether some server could take a stream's first line for an HTTP request. This is far laxer than
 * the parser on purpose: what looks like HTTP here and does not parse there is refused.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum first_line_kind {
	LINE_UNDECIDED,
	LINE_HTTP,
	LINE_OTHER,
};

/* Starts zeroed. */
struct first_line {
	enum first_line_kind kind;
	unsigned words;	  /* that have begun */
	size_t word_size; /* of the current one; 0 between words */
	char word[8];	  /* its start, in lower case */
	bool has_method;  /* the first word is one of HTTP's */
	bool is_preface;  /* it is HTTP/2's PRI */
};

void first_line_read(struct first_line *line, const uint8_t *bytes, size_t size);
