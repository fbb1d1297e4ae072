#include "cli/masking/string_search.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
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

/* The text with one kind of escapes undone, and folded. */
struct reading {
	char *bytes;
	size_t size;
	size_t *origins; /* of each byte in the text, and then the text's size */
	struct needle_hit *hits;
};

static char fold(char byte)
{
	return (char)(byte == '+' ? ' ' : tolower((unsigned char)byte));
}

static uint32_t *bucket_of(const struct needles *set, const char *bytes)
{
	uint32_t start;

	_Static_assert(sizeof(start) == NEEDLE_SHORTEST, "every piece has these bytes");
	memcpy(&start, bytes, sizeof(start));
	return &set->buckets[start * UINT32_C(2654435761) >> (32 - BUCKET_BITS)];
}

static const struct piece *piece_at(const struct needles *set, uint32_t link)
{
	return link ? (const struct piece *)set->pieces.data + link - 1 : NULL;
}

static void append(struct wire_writer *list, struct piece piece)
{
	*(struct piece *)must_have(wire_reserve(list, sizeof(piece))) = piece;
}

/* With no duplicates, a value that repeats itself makes no long bucket. */
static void add_piece(struct needles *set, const char *bytes, size_t size, uint32_t owner)
{
	uint32_t *bucket = bucket_of(set, bytes);

	for (const struct piece *old = piece_at(set, *bucket); old; old = piece_at(set, old->next))
		if (old->size == size && memcmp(old->bytes, bytes, size) == 0)
			return;
	append(&set->pieces, (struct piece){bytes, size, owner, *bucket});
	*bucket = (uint32_t)(set->pieces.size / sizeof(struct piece));
}

void needles_add(struct needles *set, const char *bytes, size_t size, enum needle_reach reach,
		 uint32_t owner)
{
	if (size < NEEDLE_SHORTEST)
		return;
	if (!set->buckets)
		set->buckets = must_have(calloc(1 << BUCKET_BITS, sizeof(*set->buckets)));

	char *folded = must_have(malloc(size));
	const size_t step = reach == NEEDLE_FRAGMENTS ? MIN(size, NEEDLE_FRAGMENT) : size;

	for (size_t i = 0; i < size; i++)
		folded[i] = fold(bytes[i]);
	append(&set->all, (struct piece){folded, size, reach == NEEDLE_WHOLE ? 0 : owner, 0});
	for (size_t i = 0; i + step <= size; i++)
		add_piece(set, folded + i, step, owner);
}

static void mark(const struct reading *reading, size_t start, size_t size, uint32_t owner)
{
	for (size_t i = reading->origins[start]; i < reading->origins[start + size]; i++)
		if (reading->hits[i].length < size)
			reading->hits[i] = (struct needle_hit){owner, (uint32_t)size};
}

static void find_pieces(const struct needles *set, const struct reading *reading)
{
	for (size_t at = 0; at + NEEDLE_SHORTEST <= reading->size; at++) {
		const char *here = reading->bytes + at;

		for (const struct piece *piece = piece_at(set, *bucket_of(set, here)); piece;
		     piece = piece_at(set, piece->next))
			if (piece->size <= reading->size - at &&
			    memcmp(here, piece->bytes, piece->size) == 0)
				mark(reading, at, piece->size, piece->owner);
	}
}

static void find_cut(const struct piece *needle, const struct reading *reading, enum cut cut)
{
	const char *text = reading->bytes;
	const size_t size = reading->size;

	for (size_t part = MIN(size, needle->size - 1); part >= NEEDLE_SHORTEST; part--) {
		if (memcmp(text + size - part, needle->bytes, part) == 0)
			mark(reading, size - part, part, needle->owner);
		if (cut == CUT_AT_BOTH_ENDS &&
		    memcmp(text, needle->bytes + needle->size - part, part) == 0)
			mark(reading, 0, part, needle->owner);
	}
	if (cut == CUT_AT_BOTH_ENDS && size >= NEEDLE_SHORTEST &&
	    memmem(needle->bytes, needle->size, text, size))
		mark(reading, 0, size, needle->owner);
}

static void read_as(enum escaping escaping, const char *bytes, size_t size, struct reading *out)
{
	out->size = 0;
	for (size_t at = 0; at < size; out->size++) {
		char byte;
		const size_t used = spellings_unescape(escaping, bytes + at, size - at, &byte);

		if (used == 0)
			break;
		out->bytes[out->size] = fold(byte);
		out->origins[out->size] = at;
		at += used;
	}
	out->origins[out->size] = size;
}

void needles_find(const struct needles *set, const char *bytes, size_t size, enum cut cut,
		  struct needle_hit *hits)
{
	if (!set->buckets || size < NEEDLE_SHORTEST)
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
		for_each_item(struct piece, needle, set->all)
			if (needle->owner)
				find_cut(needle, &reading, cut);
	}
}
