/* Which image a reference means, and what that is made of. */
#pragma once

#include "image/document.h"
#include "image/limits.h"

enum {
	MANIFEST_MOST_LEVELS = 4
};

struct layer_link {
	struct link link;
	struct digest unpacked; /* of its tar, as the configuration states it */
};

/* Starts zeroed. */
struct manifest {
	/* Each vouches for the next and the last for the rest, so a signature of any will do. */
	struct link chain[MANIFEST_MOST_LEVELS];
	size_t levels;
	struct digest digest;
	struct link configuration;
	struct layer_link layers[IMAGE_MOST_LAYERS];
	size_t layer_count;
};

/* Reads no more than the manifests, so that their signature can be checked before the rest. */
int manifest_find(struct source *source, struct manifest *out);

/* Completes the layers, and adds the image's variables. */
int manifest_configure(struct source *source, struct manifest *manifest,
		       struct text_list *variables);
