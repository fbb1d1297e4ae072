/* Lays an image's layers over each other, in a directory that nobody else uses yet. */
#pragma once

#include "image/manifest.h"

/*
 * On success the tree has reached the disk, and `bytes` is the size of all files that were written.
 */
int unpack_layers(struct source *source, const struct manifest *manifest, struct host_fd root,
		  uint64_t *bytes);
