#include "image/root_archive.h"

#include "image/stream.h"

int root_archive_describe(struct source *source, struct manifest *out)
{
	struct layer_link *layer = &out->layers[0];

	if (source->tag)
		return source_refuse(source,
				     "is a tar of a root directory, which has no tags; drop ':%s'",
				     source->tag);
	source->is_root = true;
	layer->link = (struct link){.name = SOURCE_ITSELF, .size = -1};

	const int err = stream_digest(source, layer, &layer->link.digest);

	out->layer_count = 1;
	out->chain[out->levels++] = layer->link;
	out->configuration = layer->link;
	out->digest = layer->link.digest;
	return err;
}
