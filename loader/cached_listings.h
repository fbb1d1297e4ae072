/* Reads the directories' listings in the look-up cache. */
#pragma once

#include "protocol/lookup_cache.h"

struct cached_dirents {
	const char *next;
	const char *end;
};

/* Returns false unless the directory has a listing that is up to date. */
bool cached_dirents_begin(cache_ref directory, struct cached_dirents *out);
/* Returns NULL after the last. */
const struct cache_dirent *cached_dirents_next(struct cached_dirents *dirents);

/* Writes the whole listing as getdents64(2) would. Returns its size, or 0 if it cannot. */
size_t cached_listing_write(cache_ref directory, char *to, size_t room);
