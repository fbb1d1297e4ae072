/* The usual ways in which programs rewrite a value, for cli/masking/masking.c to see through. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Adds the value in hex, and in base64 as it would appear anywhere in a longer text. */
void encodings_list(const char *value, struct text_list *out);

enum escaping {
	ESCAPING_NONE,
	ESCAPING_PERCENT,   /* of URLs and forms */
	ESCAPING_BACKSLASH, /* of JSON, C and the shell */
	ESCAPING_QUOTE,	    /* of an apostrophe in a shell's quotes */
	ESCAPING_KINDS,
};

/*
 * Reads one byte from `size` bytes, of which there is at least one, and returns how many stood for
 * it. Returns 0 if they end in the middle of an escape.
 */
size_t encodings_unescape(enum escaping escaping, const char *bytes, size_t size, char *out);
