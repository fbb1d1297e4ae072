/*
 * A set of strings to look for in text, in time that grows with the text and hardly with the set.
 * Case is ignored, as host names lose theirs, and a plus equals a space, as in forms.
 */
#pragma once

#include "base/wire.h"

enum {
	NEEDLE_SHORTEST = 4,
	/* A run of this many bytes from a random string is no coincidence. */
	NEEDLE_FRAGMENT = 12,
};

enum needle_reach {
	NEEDLE_WHOLE,	  /* found only with all its bytes */
	NEEDLE_CUT,	  /* also where the text is cut off in it */
	NEEDLE_FRAGMENTS, /* also by any NEEDLE_FRAGMENT bytes of it */
};

/* Starts zeroed, and is never freed. */
struct needles {
	struct wire_writer pieces; /* what a search compares */
	struct wire_writer all;	   /* the needles; one of NEEDLE_WHOLE has no owner here */
	uint32_t *buckets;	   /* of pieces, by their first bytes */
};

/* What a byte of the text is part of. Zeroed, it is part of nothing. */
struct needle_hit {
	uint32_t owner;
	uint32_t length; /* of that match; the longest wins */
};

/* Where a text may be part of a longer one. */
enum cut {
	CUT_NOWHERE,
	CUT_AT_END,
	CUT_AT_BOTH_ENDS,
};

/* Copies the bytes. `owner`, which is not 0, is the caller's number for them. */
void needles_add(struct needles *set, const char *bytes, size_t size, enum needle_reach reach,
		 uint32_t owner);

/* Looks through the escapes of cli/masking/encodings.h too. `hits` has a zeroed element for each
 * byte. */
void needles_find(const struct needles *set, const char *bytes, size_t size, enum cut cut,
		  struct needle_hit *hits);
