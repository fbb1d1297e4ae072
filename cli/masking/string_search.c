#include "cli/masking/string_search.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "base/vector.h"
#include "cli/masking/encodings.h"

enum {
	BUCKET_BITS = 16
};

struct piece {
	const char *bytes;
	size_t size;
	uint32_t owner;
	uint32_t next; /* in its bucket: an index plus one, or 0 */
};

struct string_set {
	VECTOR(struct piece) pieces; /* what a search compares */
	VECTOR(struct piece) all;    /* the whole strings; one of MATCH_WHOLE has no owner here */
	uint32_t *buckets;	     /* of pieces, by their first bytes */
};

/* The text with one kind of escapes undone, and folded. */
struct reading {
	char *bytes;
	size_t size;
	size_t *origins; /* of each byte in the text, and then the text's size */
	struct string_match *hits;
};

static char fold(char byte)
{
	return (char)(byte == '+' ? ' ' : tolower((unsigned char)byte));
}

static uint32_t *bucket_of(const struct string_set *set, const char *bytes)
{
	uint32_t start;

	_Static_assert(sizeof(start) == SHORTEST_MATCH, "every piece has these bytes");
	memcpy(&start, bytes, sizeof(start));
	return &set->buckets[start * UINT32_C(2654435761) >> (32 - BUCKET_BITS)];
}

static const struct piece *piece_at(const struct string_set *set, uint32_t link)
{
	return link ? &set->pieces.items[link - 1] : NULL;
}

/* With no duplicates, a value that repeats itself makes no long bucket. */
static void add_piece(struct string_set *set, const char *bytes, size_t size, uint32_t owner)
{
	uint32_t *bucket = bucket_of(set, bytes);

	for (uint32_t link = *bucket; link; link = set->pieces.items[link - 1].next) {
		const struct piece *old = &set->pieces.items[link - 1];

		if (old->size == size && memcmp(old->bytes, bytes, size) == 0)
			return;
	}
	vector_push(&set->pieces, (struct piece){bytes, size, owner, *bucket});
	must_have(set->pieces.failed ? NULL : set);
	*bucket = (uint32_t)set->pieces.count;
}

struct string_set *string_set_new(void)
{
	struct string_set *set = must_have(calloc(1, sizeof(*set)));

	set->buckets = must_have(calloc(1 << BUCKET_BITS, sizeof(*set->buckets)));
	return set;
}

void string_set_add(struct string_set *set, const char *bytes, size_t size, enum match_mode mode,
		    uint32_t owner)
{
	if (size < SHORTEST_MATCH)
		return;

	char *folded = must_have(malloc(size));
	const size_t step = mode == MATCH_FRAGMENTS ? MIN(size, FRAGMENT_BYTES) : size;

	for (size_t i = 0; i < size; i++)
		folded[i] = fold(bytes[i]);
	vector_push(&set->all, (struct piece){folded, size, mode == MATCH_WHOLE ? 0 : owner, 0});
	must_have(set->all.failed ? NULL : set);
	for (size_t i = 0; i + step <= size; i++)
		add_piece(set, folded + i, step, owner);
}

static void mark(const struct reading *reading, size_t start, size_t size, uint32_t owner)
{
	for (size_t i = reading->origins[start]; i < reading->origins[start + size]; i++)
		if (reading->hits[i].length < size)
			reading->hits[i] = (struct string_match){owner, (uint32_t)size};
}

static void find_pieces(const struct string_set *set, const struct reading *reading)
{
	for (size_t at = 0; at + SHORTEST_MATCH <= reading->size; at++) {
		const char *here = reading->bytes + at;

		for (const struct piece *piece = piece_at(set, *bucket_of(set, here)); piece;
		     piece = piece_at(set, piece->next))
			if (piece->size <= reading->size - at &&
			    memcmp(here, piece->bytes, piece->size) == 0)
				mark(reading, at, piece->size, piece->owner);
	}
}

static void find_cut(const struct piece *whole, const struct reading *reading, enum cut cut)
{
	const char *text = reading->bytes;
	const size_t size = reading->size;

	for (size_t part = MIN(size, whole->size - 1); part >= SHORTEST_MATCH; part--) {
		if (memcmp(text + size - part, whole->bytes, part) == 0)
			mark(reading, size - part, part, whole->owner);
		if (cut == CUT_AT_BOTH_ENDS &&
		    memcmp(text, whole->bytes + whole->size - part, part) == 0)
			mark(reading, 0, part, whole->owner);
	}
	if (cut == CUT_AT_BOTH_ENDS && size >= SHORTEST_MATCH &&
	    memmem(whole->bytes, whole->size, text, size))
		mark(reading, 0, size, whole->owner);
}

static void read_as(enum escaping escaping, const char *bytes, size_t size, struct reading *out)
{
	out->size = 0;
	for (size_t at = 0; at < size; out->size++) {
		char byte;
		const size_t used = encodings_unescape(escaping, bytes + at, size - at, &byte);

		if (used == 0)
			break;
		out->bytes[out->size] = fold(byte);
		out->origins[out->size] = at;
		at += used;
	}
	out->origins[out->size] = size;
}

void string_set_find(const struct string_set *set, const char *bytes, size_t size, enum cut cut,
		     struct string_match *hits)
{
	if (size < SHORTEST_MATCH)
		return;

	scoped_free char *folded = must_have(malloc(size));
	scoped_free size_t *origins = must_have(calloc(size + 1, sizeof(*origins)));
	struct reading reading = {folded, 0, origins, hits};

	for (enum escaping escaping = ESCAPING_NONE; escaping < ESCAPING_KINDS; escaping++) {
		read_as(escaping, bytes, size, &reading);
		if (escaping != ESCAPING_NONE && reading.size == size)
			continue;
		find_pieces(set, &reading);
		if (cut == CUT_NOWHERE)
			continue;
		vector_for_each(whole, &set->all)
			if (whole->owner)
				find_cut(whole, &reading, cut);
	}
}
