/* Edits a layer in memory until it shows the same files as another; layer_save() then stores it. */
#pragma once

#include "base/text.h"
#include "layer/tree.h"

/* Zeroed, it restores everything, and copies the content that the layer lacks. */
struct restore_options {
	/* A directory that stays as it is, but for the paths of `apart` below it. May be NULL. */
	const char *left_alone;
	const struct text_list *apart;
	/*
	 * If set, nothing is copied. It learns instead that the source's backing file `from` is to
	 * become the layer's `to`. `node` is the source's, or NULL for a base.
	 */
	int (*note_content)(void *self, const struct layer_node *node, uint64_t from, uint64_t to);
	void *self;
};

/*
 * A directory that both have stays the same node, and so does an equal file that no guest has open.
 * Every other node and backing file gets a new number. After a failure, `layer` is good only for
 * layer_abandon_edits().
 */
int layer_restore(struct layer *layer, const struct layer *source,
		  const struct restore_options *options);
