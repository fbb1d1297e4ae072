/*
 * A set of strings to look for in text, in time that grows with the text and hardly with the set.
 * Case is ignored, as host names lose theirs, and a plus equals a space, as in forms.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	SHORTEST_MATCH = 4,
	/* A run of this many bytes from a random string is no coincidence. */
	FRAGMENT_BYTES = 12,
};

enum match_mode {
	MATCH_WHOLE,	 /* found only with all its bytes */
	MATCH_CUT,	 /* also where the text is cut off in it */
	MATCH_FRAGMENTS, /* also by any FRAGMENT_BYTES bytes of it */
};

struct string_set;

/* What a byte of the text is part of. Zeroed, it is part of nothing. */
struct string_match {
	uint32_t owner;
	uint32_t length; /* of that match; the longest wins */
};

/* Where a text may be part of a longer one. */
enum cut {
	CUT_NOWHERE,
	CUT_AT_END,
	CUT_AT_BOTH_ENDS,
};

/* A set is never freed. */
struct string_set *string_set_new(void);

/* Copies the bytes. `owner`, which is not 0, is the caller's number for them. */
void string_set_add(struct string_set *set, const char *bytes, size_t size, enum match_mode mode,
		    uint32_t owner);

/* Looks through the escapes of cli/masking/encodings.h too. `hits` has a zeroed element for each
 * byte. */
void string_set_find(const struct string_set *set, const char *bytes, size_t size, enum cut cut,
		     struct string_match *hits);
