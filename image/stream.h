/* Reads a layer, and checks its digests on the very bytes that were read. */
#pragma once

#include "image/manifest.h"

struct archive_entry;

typedef int stream_visitor(void *self, struct archive *tar, struct archive_entry *entry);

/* The digest of its bytes as they are stored. */
int stream_digest(struct source *source, const struct layer_link *layer, struct digest *out);

/* Checks it without reading its entries. */
int stream_verify(struct source *source, const struct layer_link *layer);

/* Calls `visit` for each entry. What that did must be thrown away if this fails. */
int stream_visit(struct source *source, const struct layer_link *layer, stream_visitor *visit,
		 void *self);
