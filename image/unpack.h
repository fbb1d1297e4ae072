/* Lays an image's layers over each other, in a directory that nobody else uses yet. */
#pragma once

#include "image/manifest.h"
#include "image/owners.h"

struct unpacked {
	uint64_t bytes; /* of all files that were written */
	bool has_hidden_through_link;
	struct owners owners; /* the caller frees them, after a failure too */
};

/* On success the tree has reached the disk. */
int unpack_layers(struct source *source, const struct manifest *manifest, struct host_fd root,
		  struct unpacked *out);
