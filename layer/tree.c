#include "layer/tree.h"

#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

struct layer *layer_create(void)
{
	struct layer *layer = must_have(calloc(1, sizeof(*layer)));

	if (getrandom(&layer->seed, sizeof(layer->seed), 0) < 0)
		layer->seed = (uintptr_t)layer;
	layer->entries.seed = layer->seed;
	layer->scratch = SCRATCH_NONE;
	layer->last_id = ROOT_ID;
	layer->root = layer_new_node(layer, ROOT_ID, S_IFDIR, NULL);
	layer->root->state.source = SOURCE_SYNTHETIC;
	layer->root->state.attr.mode = S_IFDIR | 0755;
	return layer;
}

static void free_node(struct layer_node *node)
{
	while (node->entries) {
		scoped_free struct layer_entry *entry = node->entries;

		node->entries = entry->next;
		free(entry->baseline);
	}
	free(node->link);
	free(node->xattrs);
	free(node);
}

void layer_close(struct layer **slot)
{
	scoped_free struct layer *layer = move_pointer(slot);

	if (!layer)
		return;
	while (layer->nodes) {
		struct layer_node *node = layer->nodes;

		layer->nodes = node->next;
		free_node(node);
	}
	id_map_free(&layer->entries);
	host_fd_close(&layer->scratch.data);
	host_fd_close(&layer->scratch.frozen);
	vector_clear(&layer->made);
	vector_clear(&layer->frames);
	vector_clear(&layer->unowned);
	free(layer->target);
}

bool layer_has_frozen_file(const struct layer *layer, uint64_t number)
{
	return number != 0 && number <= layer->frozen.last_id &&
	       faccessat(layer->scratch.frozen.raw, scratch_name_text(scratch_content(number)).text,
			 F_OK, 0) == 0;
}

static struct file_id key_of(const struct layer *layer, const struct layer_node *directory,
			     const char *name)
{
	return (struct file_id){directory->id, hash_bytes(name, strlen(name), layer->seed)};
}

struct layer_entry *layer_entry(const struct layer *layer, const struct layer_node *directory,
				const char *name)
{
	struct layer_entry *entry =
		directory ? id_map_get(&layer->entries, key_of(layer, directory, name)) : NULL;

	while (entry && !text_equal(entry->name, name))
		entry = entry->same_hash;
	return entry;
}

struct layer_node *layer_directory(const struct layer *layer, const char *path)
{
	scoped_free char *names = text_copy(path);
	struct layer_node *directory = layer->root;
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		struct layer_entry *entry = layer_entry(layer, directory, name);

		directory = entry ? entry->anchor : NULL;
	}
	return directory;
}

struct layer_node *layer_shown(const struct layer_entry *entry)
{
	return entry->changed ? entry->node : entry->anchor;
}

char *layer_host_path(const struct layer_entry *entry)
{
	scoped_free char *path = text_copy("");

	for (; entry; entry = entry->parent->origin) {
		text_replace(&path, text_format("/%s%s", entry->name, path));
		if (entry->parent->id == ROOT_ID)
			return move_pointer(&path);
	}
	return NULL;
}

bool layer_is_moved(const struct layer_node *anchor)
{
	const struct layer_entry *home = anchor->home;

	return home != anchor->origin && home->node == anchor;
}

struct layer_node *layer_new_node(struct layer *layer, uint64_t id, mode_t type, const char *link)
{
	struct layer_node *node = must_have(malloc(sizeof(*node)));

	*node = (struct layer_node){
		.id = id,
		.type = type,
		.state.attr.mode = type,
		.link = text_copy_optional(link),
		.is_directory = type == S_IFDIR,
		.next = layer->nodes,
	};
	layer->nodes = node;
	layer->bytes += sizeof(*node) + (link ? strlen(link) : 0);
	return node;
}

struct layer_node *layer_new_anchor(struct layer *layer, uint64_t id, struct layer_entry *entry)
{
	struct layer_node *anchor = layer_new_node(layer, id, S_IFDIR, NULL);

	anchor->state.source = SOURCE_HOST;
	anchor->origin = entry;
	anchor->home = entry;
	entry->anchor = anchor;
	return anchor;
}

struct layer_entry *layer_add_entry(struct layer *layer, struct layer_node *directory,
				    const char *name)
{
	struct layer_entry *entry = layer_entry(layer, directory, name);

	if (entry)
		return entry;

	const struct file_id key = key_of(layer, directory, name);
	const size_t name_size = strlen(name) + 1;

	entry = must_have(calloc(1, sizeof(*entry) + name_size));
	memcpy(entry->name, name, name_size);
	entry->parent = directory;
	entry->next = directory->entries;
	directory->entries = entry;
	entry->same_hash = id_map_get(&layer->entries, key);
	if (id_map_put(&layer->entries, key, entry) < 0)
		must_have(NULL);
	layer->bytes += sizeof(*entry) + name_size;
	return entry;
}

void layer_set_name(struct layer_entry *entry, struct layer_node *node, struct record_name name)
{
	if (entry->changed && entry->node)
		entry->node->names--;
	if (name.changed && node)
		node->names++;
	entry->changed = name.changed;
	entry->covers = name.covers;
	entry->node = node;
	if (node)
		node->home = entry;
}

void layer_note_change_in(struct layer_node *directory)
{
	while (!directory->holds_changes) {
		directory->holds_changes = true;
		directory = directory->home ? directory->home->parent : directory;
	}
}

void layer_set_baseline(struct layer_entry *entry, const struct baseline *baseline)
{
	struct baseline *former = move_pointer(&entry->baseline);

	if (baseline) {
		entry->baseline = must_have(malloc(sizeof(*baseline)));
		*entry->baseline = *baseline;
	}
	free(former); /* last, because `baseline` may be the same */
}

struct node_list {
	VECTOR_FIELDS(struct layer_node *);
};

static void reach(struct node_list *unvisited, struct layer_node *node)
{
	if (!node || node->is_reachable)
		return;
	node->is_reachable = true;
	if (!vector_push(unvisited, node))
		must_have(NULL);
}

void layer_mark_reachable(struct layer *layer)
{
	scoped_vector struct node_list unvisited = {0};

	for_each_layer_node(node, layer)
		node->is_reachable = false;
	reach(&unvisited, layer->root);
	for_each_layer_node(node, layer) {
		if (node->has_only_unseen && node->unseen_names > 0 && node->origin)
			reach(&unvisited, node);
	}
	while (unvisited.count > 0) {
		const struct layer_node *node = unvisited.items[--unvisited.count];

		if (node->origin)
			reach(&unvisited, node->origin->parent);
		if (node->is_directory && node->home)
			reach(&unvisited, node->home->parent);
		for_each_layer_entry(entry, node) {
			reach(&unvisited, entry->anchor);
			reach(&unvisited, layer_shown(entry));
		}
	}
}

/* Each description that a guest has carries a lock; see vfs/tree/tags.h. */
bool layer_file_is_open(const struct layer *layer, uint64_t backing)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	struct flock probe = {.l_type = F_WRLCK};

	return scratch_peek(layer->scratch, backing, &file) < 0 ||
	       fcntl(file.fd.raw, F_OFD_GETLK, &probe) < 0 || probe.l_type != F_UNLCK;
}
