/* Follows a path through the look-up cache, as vfs/resolve.c would through the tree. */
#pragma once

#include <sys/stat.h>

#include "protocol/lookup_cache.h"

struct walk_name {
	cache_ref directory;
	const char *text;
	size_t size; /* 0 if there is no last name */
};

/* As cache_is_current(), for this process. */
bool walk_is_current(const struct lookup_cache *cache, uint64_t expires);

/* Each of these returns a node, CACHE_MISSING or CACHE_UNKNOWN. */
cache_ref walk_cwd(const struct lookup_cache *cache);
cache_ref walk_path(const struct lookup_cache *cache, int dir, const char *path, bool follow);
/* Also gives the last name. */
cache_ref walk_open(const struct lookup_cache *cache, int dir, const char *path, bool follow,
		    struct walk_name *last);

/* Returns the value of its key, or 0. `real` gets what the kernel says of it. */
uint64_t walk_descriptor(const struct lookup_cache *cache, int fd, struct stat *real);

/* The key by which its parent leads to a directory, or NULL. */
const struct cache_key *walk_home(const struct lookup_cache *cache, cache_ref directory);
