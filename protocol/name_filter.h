/*
 * The names that make a path worth telling the launcher of, such as `.ssh`. It is a Bloom filter,
 * so a few other names pass too. Only a path's text is tested, and never what the host has there.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	NAME_FILTER_BITS = 1 << 15
};

/* Zeroed, it holds no name. */
struct name_filter {
	bool is_used;
	uint8_t bits[NAME_FILTER_BITS / 8];
};

/* Hashes the name at `*text` with FNV-1a, and steps past it. */
static inline uint32_t name_filter_bit(const char **text, const char *end)
{
	uint32_t hash = 2166136261;

	for (; *text < end && **text != '/'; ++*text)
		hash = (hash ^ (uint8_t) * *text) * 16777619;
	return (hash ^ hash >> 16) % NAME_FILTER_BITS;
}

static inline bool name_filter_passes(const struct name_filter *filter, const char *path,
				      const char *end)
{
	for (; filter->is_used && path < end; path++) {
		const uint32_t bit = name_filter_bit(&path, end);

		if (filter->bits[bit / 8] >> bit % 8 & 1)
			return true;
	}
	return false;
}
