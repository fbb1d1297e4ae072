/* A run makes the same checks as it rebuilds its live tree, in vfs/overlay/replay.c. */
#include "layer/load.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "layer/frozen_nodes.h"
#include "layer/parse.h"

struct loader {
	struct layer *layer;
	struct journal journal;
	struct id_map nodes; /* by id */
	struct load_scope scope;
	/* For each copy of a host's file, the offset of the frame that last said how many links it
	 * has. */
	struct id_map counted;
	struct frozen_index index;
	bool has_begun;
};

static struct layer_node *known_node(const struct loader *loader, uint64_t id)
{
	return id_map_get(&loader->nodes, (struct file_id){.inode = id});
}

static int introduce(struct loader *loader, struct layer_node *node)
{
	loader->layer->last_id = MAX(loader->layer->last_id, node->id);
	return id_map_put(&loader->nodes, (struct file_id){.inode = node->id}, node);
}

static int take_anchor(struct loader *loader, const struct record *record,
		       struct layer_entry *entry)
{
	if (entry->anchor && entry->anchor->id == record->id) {
		entry->anchor->shows_host = record->shows_host;
		return 0;
	}
	if (entry->anchor || entry->parent->state.source == SOURCE_SCRATCH ||
	    known_node(loader, record->id))
		return -EBADMSG;
	layer_new_anchor(loader->layer, record->id, entry)->shows_host = record->shows_host;
	if (record->holds_changes)
		layer_note_change_in(entry->anchor);
	return introduce(loader, entry->anchor);
}

static void take_baseline(struct layer *layer, const struct record *record,
			  struct layer_entry *entry)
{
	if (!entry->baseline)
		layer->bytes += sizeof(*entry->baseline);
	layer_set_baseline(entry, record->baseline.mode ? &record->baseline : NULL);
	layer->last_id = MAX(layer->last_id, record->baseline.content);
}

static void set_xattrs(struct layer *layer, struct layer_node *node,
		       const struct record_node *stored)
{
	free(move_pointer(&node->xattrs));
	layer->bytes += stored->xattrs_size - node->xattrs_size;
	node->xattrs_size = stored->xattrs_size;
	if (node->xattrs_size > 0)
		node->xattrs = memcpy(must_have(malloc(node->xattrs_size)), stored->xattrs,
				      node->xattrs_size);
}

static int set_state(struct loader *loader, struct layer_node *node, struct node_state state)
{
	const uint64_t last_mark = loader->journal.last_mark;

	if (node->type != (state.attr.mode & S_IFMT) ||
	    (node->state.source == SOURCE_SCRATCH) != (state.source == SOURCE_SCRATCH))
		return -EBADMSG;
	/* The frame that first needed the data is the one that falls with it. */
	if (state_is_expected(&state, last_mark) && state_is_expected(&node->state, last_mark)) {
		state.expected.offset = node->state.expected.offset;
		state.expected.time = node->state.expected.time;
	}
	state.source = node->state.source;
	node->state = state;
	loader->layer->last_id = MAX(loader->layer->last_id, state.backing);
	if (node->is_directory)
		layer_note_change_in(node);
	return 0;
}

static int note_count(struct loader *loader, const struct layer_node *node, uint64_t offset)
{
	return id_map_put(&loader->counted, (struct file_id){.inode = node->id},
			  (void *)(uintptr_t)offset);
}

/* A file that loses its last link gets no record of that. */
static void note_lost_name(struct loader *loader, const struct layer_node *node)
{
	const struct file_id key = {.inode = node->id};

	if (node->state.attr.links == 1 &&
	    (uintptr_t)id_map_get(&loader->counted, key) != loader->journal.size)
		id_map_remove(&loader->counted, key);
}

static int take_node(struct loader *loader, const struct record *record, struct layer_entry *origin)
{
	const struct record_node *stored = &record->node;
	struct layer_node *node = known_node(loader, record->id);

	if (!node) {
		node = layer_new_node(loader->layer, record->id, stored->state.attr.mode & S_IFMT,
				      stored->link);
		node->state.source = SOURCE_SCRATCH;
		node->origin = origin;
		if (introduce(loader, node) < 0)
			return -ENOMEM;
	}
	if (node->state.source == SOURCE_SCRATCH) {
		node->birth = stored->birth;
		node->inode = stored->inode;
	}
	if (node->origin && !node->is_directory &&
	    note_count(loader, node, loader->journal.size) < 0)
		return -ENOMEM;
	set_xattrs(loader->layer, node, stored);
	return set_state(loader, node, stored->state);
}

static int take_name(struct loader *loader, const struct record *record, struct layer_entry *entry)
{
	struct layer_node *node = known_node(loader, record->id);

	if (record->id && !node)
		return -EBADMSG;
	if (entry->changed && entry->node && entry->node != node)
		note_lost_name(loader, entry->node);
	layer_set_name(entry, record->name.changed ? node : entry->anchor, record->name);
	layer_note_change_in(entry->parent);
	return 0;
}

/* For a record that names an entry. */
static int take_at_entry(struct loader *loader, const struct record *record)
{
	struct layer_node *directory = known_node(loader, record->entry.directory);

	if (!directory || !directory->is_directory)
		return -EBADMSG;

	struct layer_entry *entry = layer_add_entry(loader->layer, directory, record->entry.name);

	switch (record->type) {
	case RECORD_ANCHOR:
		return take_anchor(loader, record, entry);
	case RECORD_BASELINE:
		take_baseline(loader->layer, record, entry);
		return 0;
	case RECORD_NODE:
		return take_node(loader, record, entry);
	default:
		return take_name(loader, record, entry);
	}
}

static int take_in_tree(struct loader *loader, const struct record *record)
{
	if (loader->layer->bytes > LAYER_MEMORY_LIMIT)
		return -ENOMEM;
	if (record->entry.directory)
		return take_at_entry(loader, record);
	return record->type == RECORD_NODE ? take_node(loader, record, NULL) : -EBADMSG;
}

/* A file with several names has the same record in the frame of each. */
static int take_indexed(void *self, const struct record *record)
{
	struct loader *loader = self;
	struct layer *layer = loader->layer;
	struct layer_node *node = known_node(loader, record->id);

	if (record->type == RECORD_NODE && node && node->state.source == SOURCE_SCRATCH)
		return 0;

	const int err = take_in_tree(loader, record);

	node = known_node(loader, record->id);
	if (err < 0 || !node || node->is_directory)
		return err;
	if (record->type == RECORD_NODE && node->origin && note_count(loader, node, 1) < 0)
		return -ENOMEM; /* 1 is the offset of no frame of the journal's */
	if (record->type == RECORD_NODE && node->state.is_frozen)
		layer->unread_bytes -=
			MIN(layer->unread_bytes, node->state.attr.blocks * S_BLKSIZE);
	/* The names that are not read count too. */
	if (layer->is_partial)
		node->names =
			record->type == RECORD_NODE ? node->state.attr.links : node->names - 1;
	return 0;
}

static int take_frozen(struct loader *loader, const struct frozen_layer *frozen)
{
	struct layer *layer = loader->layer;

	layer->frozen = *frozen;
	layer->last_id = MAX(layer->last_id, frozen->last_id);
	if (frozen->slots == 0 || !host_fd_valid(loader->scope.sandbox))
		return 0;
	layer->is_partial = loader->scope.is_partial;
	layer->unread_bytes = frozen->indexed_bytes;
	loader->index = (struct frozen_index){.layer = *frozen,
					      .take = take_indexed,
					      .self = loader,
					      .log = layer->is_partial ? &layer->frames : NULL};
	return frozen_open(&loader->index, loader->scope.sandbox)
		       ?: (layer->is_partial ? 0 : frozen_check_slots(&loader->index) ?: frozen_take_all(&loader->index));
}

static int take_record(void *self, const struct record *record)
{
	struct loader *loader = self;
	struct layer *layer = loader->layer;
	const bool is_first = !loader->has_begun;

	loader->has_begun = true;
	switch (record->type) {
	case RECORD_MARK:
		layer->synced_id = layer->last_id;
		return 0;
	case RECORD_TARGET:
		text_replace(&layer->target, text_copy(record->target));
		return 0;
	case RECORD_FROZEN:
		return is_first ? take_frozen(loader, &record->frozen) : -EBADMSG;
	default:
		layer->live_records++;
		return (layer->is_partial ? frozen_take_for(&loader->index, record) : 0)
			       ?: take_in_tree(loader, record);
	}
}

static int take_way(struct loader *loader, const char *path)
{
	scoped_free char *names = text_copy(path + 1);
	struct layer_node *directory = loader->layer->root;

	for (char *rest = names; rest && directory;) {
		const char *name = strsep(&rest, "/");
		const int err = frozen_take_name(&loader->index, directory->id, name);
		const struct layer_entry *entry = layer_entry(loader->layer, directory, name);

		if (err < 0)
			return err;
		directory = entry ? entry->anchor : NULL;
	}
	return 0;
}

/* With one name for each directory, all that the root leads to is a tree. */
static int check_shape(const struct layer *layer)
{
	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			const struct layer_node *node = layer_shown(entry);

			if (node && (node->is_directory ? node->home != entry
							: node->state.attr.links == 0))
				return -EBADMSG;
		}
	}
	return 0;
}

static void list_bases(struct layer *layer)
{
	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			if (entry->baseline && entry->baseline->content)
				vector_push(&layer->unowned, entry->baseline->content);
		}
	}
}

static void count_unseen_names(const struct loader *loader)
{
	for_each_layer_node(node, loader->layer) {
		if (node->state.attr.links <= node->names ||
		    !id_map_get(&loader->counted, (struct file_id){.inode = node->id}))
			continue;
		node->unseen_names = node->state.attr.links - node->names;
		node->has_only_unseen = node->names == 0;
	}
}

int layer_load(struct layer *layer, struct load_scope scope, const void *bytes, size_t size,
	       size_t *stopped_at)
{
	struct loader loader = {layer, JOURNAL_NONE, {.seed = layer->seed}, .scope = scope};
	int err = introduce(&loader, layer->root);

	if (err == 0)
		err = journal_parse(&loader.journal, bytes, size, take_record, &loader);
	for (size_t i = 0; scope.paths && i < scope.paths->count && err == 0; i++)
		err = take_way(&loader, scope.paths->items[i]);
	frozen_close(&loader.index);
	layer->journal_size = loader.journal.size;
	id_map_free(&loader.nodes);
	count_unseen_names(&loader);
	id_map_free(&loader.counted);
	list_bases(layer);
	layer->last_mark = loader.journal.last_mark;
	layer->is_outdated = loader.journal.version < JOURNAL_VERSION;
	*stopped_at = layer->target ? loader.journal.size : 0;
	return err < 0 ? err : check_shape(layer);
}

static int take_if_it_fits(void *self, const struct record *record)
{
	/* In what is left, the frames of the index come first. */
	const int err = record->type == RECORD_FROZEN ? take_frozen(self, &record->frozen)
						      : take_record(self, record);

	return err == -EBADMSG ? 0 : err;
}

/* Of a directory's two names, the record that took the first away is what has been lost. */
static void mend_shape(struct layer *layer)
{
	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			struct layer_node *node = layer_shown(entry);

			if (node && node->is_directory && node->home != entry)
				layer_set_name(
					entry, NULL,
					(struct record_name){true, entry->covers || entry->anchor});
			else if (node && !node->is_directory)
				node->state.attr.links = MAX(node->state.attr.links, node->names);
		}
	}
}

int layer_load_remains(struct layer *layer, const void *bytes, size_t size)
{
	struct loader loader = {layer, JOURNAL_NONE, {.seed = layer->seed}, .scope = LOAD_ALONE};
	int err = introduce(&loader, layer->root);

	if (err == 0)
		err = journal_parse(&loader.journal, bytes, size, take_if_it_fits, &loader);
	id_map_free(&loader.nodes);
	id_map_free(&loader.counted);
	layer->last_mark = loader.journal.last_mark;
	mend_shape(layer);
	return err;
}
