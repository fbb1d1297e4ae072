#include "layer/relocate.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "layer/edit.h"

static bool lies_in(const struct layer_entry *entry, const struct layer_node *anchor)
{
	while (entry && entry->parent != anchor)
		entry = entry->parent->origin;
	return entry != NULL;
}

static bool is_in_use(const struct layer *layer, const struct layer_node *anchor)
{
	for_each_layer_node(node, layer) {
		if (!node->is_directory && node->names > 0 && lies_in(node->origin, anchor))
			return true;
		for_each_layer_entry(entry, node) {
			if (entry->changed && lies_in(entry, anchor))
				return true;
		}
	}
	return false;
}

/* Returns NULL if a name on the way is changed. The view makes up the directories there. */
static struct layer_entry *make_way(struct layer *layer, const char *path)
{
	scoped_free char *names = text_copy(path + 1);
	struct layer_node *directory = layer->root;

	for (char *rest = names;;) {
		struct layer_entry *entry = layer_add_entry(layer, directory, strsep(&rest, "/"));

		if (entry->changed || !rest)
			return entry->changed ? NULL : entry;
		if (!entry->anchor)
			layer_add_anchor(layer, entry)->shows_host = false;
		directory = entry->anchor;
	}
}

int layer_relocate(struct layer *layer, const char *from, const char *to)
{
	struct layer_node *anchor = layer_directory(layer, from);

	if (!anchor || text_equal(from, to))
		return 0;
	anchor->origin->anchor = anchor->origin->node = NULL;
	anchor->origin = NULL;

	struct layer_entry *entry = make_way(layer, to);

	if (!entry || (entry->anchor && is_in_use(layer, entry->anchor)))
		return -EEXIST;
	entry->anchor = anchor;
	anchor->origin = anchor->home = entry;
	return 0;
}

/* A journal names each anchor after its parent, and is written in the order of the ids. */
void layer_renumber_anchors(struct layer *layer)
{
	scoped_vector VECTOR(struct layer_node *) found = {0};

	vector_push(&found, layer->root);
	for (size_t i = 0; i < found.count; i++) {
		for_each_layer_entry(entry, found.items[i]) {
			if (entry->anchor && vector_push(&found, entry->anchor))
				entry->anchor->id = ++layer->last_id;
		}
	}
	if (found.failed)
		must_have(NULL);
}
