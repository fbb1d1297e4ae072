/*
 * The unpacked images. Each is made in `draft` and then renamed, and is removed the other way
 * round, so a directory with an id for its name is always whole. Whoever does either holds the
 * cache's lock; a run holds a shared one on its image.
 */
#pragma once

#include "image/manifest.h"

/* Opens the cache in the state directory, and makes it if need be. */
int cache_open(struct host_fd state, struct host_fd *out);

/* An image's `source` and `bytes`, or NULL. The caller releases it. */
json_t *cache_read_about(struct host_fd cache, const char *id);

/* Unpacks the image, unless a copy that is known to be right is there. */
int cache_add(struct host_fd cache, struct source *source, const struct manifest *manifest);

/* The lock lasts while `cache` is open. What a killed process left is removed. */
int cache_lock(struct host_fd cache);
/* It needs that lock. -EBUSY means that a run uses the image. */
int cache_remove(struct host_fd cache, const char *id);
