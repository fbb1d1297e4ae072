#include "layer/save.h"
#include "base/directory.h"
#include "base/readdir.h"
#include "layer/edit.h"
#include "layer/rewrite.h"
#include "layer/tree_records.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	FEW_FILES = 32
};

bool layer_was_synced(const struct layer *layer)
{
	return layer->last_mark != 0;
}

/* Ends every expectation, and lists the backing files that still have a name and had one. */
static void take_expected(struct layer *layer, struct backing_list *out)
{
	for_each_layer_node(node, layer) {
		if (node->names > 0 && state_is_expected(&node->state, layer->last_mark))
			vector_push(out, node->state.backing);
		node->state.expected = (struct expectation){0};
	}
}

int layer_sync(struct layer *layer)
{
	scoped_vector struct backing_list expected = {0};
	int err = 0;

	take_expected(layer, &expected);
	if (!host_fd_valid(layer->scratch.data))
		return 0;
	vector_for_each(number, &layer->made)
		vector_push(&expected, *number);
	vector_clear(&layer->made);
	/* One call for the whole file system is faster than many for single files. */
	if (expected.count > FEW_FILES) {
		expected.count = 0;
		err = (int)checked(syncfs(layer->scratch.data.raw));
	}
	if (err == 0 && !layer->sandbox_is_synced)
		err = scratch_sync_sandbox(layer->scratch);
	if (err == 0)
		err = scratch_sync_files(layer->scratch, &expected);
	if (err == 0 && layer->last_id != layer->synced_id)
		err = (int)checked(fsync(layer->scratch.data.raw));
	if (err < 0)
		return err;
	layer->sandbox_is_synced = true;
	layer->synced_id = layer->last_id;
	return 0;
}

void layer_find_reachable(struct layer *layer)
{
	/* A file must not keep alive a directory that has stopped showing the host's. */
	for_each_layer_node(node, layer) {
		if (!node->is_directory && node->origin &&
		    node->origin->parent->state.source == SOURCE_SCRATCH)
			node->origin = NULL;
		/* A name that an edit has taken from a copy must not find its way back. */
		if (!node->is_directory && node->origin)
			node->state.attr.links = node->names + node->unseen_names;
	}
	layer_mark_reachable(layer);
}

static void write_entry(struct rewrite *rewrite, const struct layer_entry *entry)
{
	if (entry->baseline)
		rewrite_add(rewrite, record_of_baseline(entry));
	if (entry->changed)
		rewrite_add(rewrite, record_of_name(entry));
}

/* An edit may have given a node another's content. Forgets the frozen layer if none is left. */
static void settle_frozen(struct layer *layer)
{
	const struct frozen_layer frozen = layer->frozen;
	bool is_used = false;

	for_each_layer_node(node, layer) {
		struct node_state *state = &node->state;

		if (!node->is_reachable)
			continue;
		state->is_frozen =
			state->backing && state->backing <= frozen.last_id &&
			(state->is_frozen || layer_has_frozen_file(layer, state->backing));
		is_used |= state->is_frozen;
		for_each_layer_entry(entry, node)
			is_used =
				is_used || (entry->baseline &&
					    layer_has_frozen_file(layer, entry->baseline->content));
	}
	layer->frozen = is_used ? (struct frozen_layer){.id = frozen.id,
							.last_id = frozen.last_id,
							.bytes = frozen.bytes}
				: (struct frozen_layer){0};
}

static int compare_ids(const void *left, const void *right)
{
	const uint64_t left_id = (*(struct layer_node *const *)left)->id;
	const uint64_t right_id = (*(struct layer_node *const *)right)->id;

	return (left_id > right_id) - (left_id < right_id);
}

static int write_tree(const struct layer *layer, struct host_fd directory)
{
	scoped_vector VECTOR(struct layer_node *) nodes = {0};

	for_each_layer_node(node, layer) {
		if (node->is_reachable)
			vector_push(&nodes, node);
	}
	if (nodes.failed || nodes.count == 0)
		return -ENOMEM;
	/* An anchor's id is above its parent's, so this order puts parents first. */
	qsort(nodes.items, nodes.count, sizeof(struct layer_node *), compare_ids);

	struct rewrite begun = rewrite_begin(directory, &layer->frozen);
	struct rewrite *rewrite = &begun;

	rewrite_add(rewrite, record_of_target(layer));
	vector_for_each(node, &nodes) {
		if ((*node)->is_directory && (*node)->origin)
			rewrite_add(rewrite, record_of_anchor(*node));
	}
	vector_for_each(node, &nodes) {
		if (state_needs_record(&(*node)->state))
			rewrite_add(rewrite, record_of_node(*node));
	}
	vector_for_each(node, &nodes) {
		for_each_layer_entry(entry, *node)
			write_entry(rewrite, entry);
	}
	return rewrite_finish(rewrite);
}

static int copy_base(struct layer *layer, struct baseline *baseline)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	const int err = scratch_peek(layer->scratch, baseline->content, &file);

	return err < 0 ? err : layer_add_copy(layer, file.fd, baseline->size, &baseline->content);
}

/* Before it lets a guest write to a copy, the supervisor looks for a sharer at its origin only. */
static int separate_bases(struct layer *layer)
{
	struct id_map files = {.seed = layer->seed};
	int err = 0;

	for_each_layer_node(node, layer) {
		if (err == 0 && node->is_reachable && node->state.backing)
			err = id_map_put(&files, (struct file_id){.inode = node->state.backing},
					 node);
	}
	for_each_layer_node(directory, layer) {
		for_each_layer_entry(entry, directory) {
			const struct file_id key = {0,
						    entry->baseline ? entry->baseline->content : 0};
			const struct layer_node *sharer = id_map_get(&files, key);

			if (err == 0 && directory->is_reachable && entry->baseline && sharer &&
			    sharer->origin != entry)
				err = copy_base(layer, entry->baseline);
		}
	}
	id_map_free(&files);
	return err;
}

/* A journal that gave a directory two names could not be read, and must not replace a good one. */
static int check_directories(const struct layer *layer)
{
	struct id_map seen = {.seed = layer->seed};
	int err = 0;

	for_each_layer_node(parent, layer) {
		for_each_layer_entry(entry, parent) {
			struct layer_node *node = layer_shown(entry);

			if (err < 0 || !parent->is_reachable || !node || !node->is_directory)
				continue;

			const struct file_id key = {.inode = node->id};

			err = id_map_get(&seen, key) ? -ELOOP : id_map_put(&seen, key, node);
		}
	}
	id_map_free(&seen);
	return err;
}

int layer_save(struct layer *layer, struct host_fd directory)
{
	layer_find_reachable(layer);
	for_each_layer_node(node, layer) {
		if (!node->is_reachable)
			node->state.expected = (struct expectation){0};
	}

	int err = layer->is_partial ? -EINVAL : check_directories(layer);

	if (err == 0)
		err = separate_bases(layer);
	settle_frozen(layer);
	if (err == 0)
		err = layer_sync(layer);
	layer->journal_size = UINT64_MAX; /* all of the new one counts */
	return err < 0 ? err : write_tree(layer, directory);
}
