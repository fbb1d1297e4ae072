/*
 * Each node of the source gets a twin in the layer. All twins and names are worked out first, while
 * the layer can still be asked what it has at a path. Then it is emptied, and the names are set.
 *
 * Only what the source's root leads to is taken, and no number of the source's. So a source that
 * came from elsewhere cannot pass on a cycle, a stray node or an id of its choosing.
 */
#include "layer/restore.h"

#include <string.h>

#include "base/same_bytes.h"
#include "layer/edit.h"

struct listed_directory {
	struct layer_node *node;
	bool is_left_alone;
};

/* Each comes after the one that holds it, or for an anchor, after the one that it came from. */
struct directories {
	VECTOR_FIELDS(struct listed_directory);
	struct id_map left_alone; /* by id */
};

/* A directory of the source, and the one that the layer has at its path, or NULL. */
struct meeting {
	const struct layer_node *wanted;
	const struct layer_node *present;
};

struct planned_entry {
	struct layer_entry *entry;
	struct layer_node *node;
	struct record_name name;
	struct baseline baseline; /* its mode is 0 if there is none */
};

struct restorer {
	struct layer *layer;
	const struct layer *source;
	const struct restore_options *options;
	struct directories ours;
	struct directories theirs;
	struct id_map twins;	/* by the id of the source's node */
	struct id_map taken;	/* the ids of the layer's nodes that are twins */
	struct id_map shown;	/* the ids of the source's directories that have a name */
	struct id_map backings; /* the numbers of the files that the layer's nodes had */
	VECTOR(struct meeting) meetings;
	VECTOR(struct planned_entry) plan;
};

static void *get(const struct id_map *map, uint64_t number)
{
	return id_map_get(map, (struct file_id){.inode = number});
}

static void put(struct id_map *map, uint64_t number, void *value)
{
	if (id_map_put(map, (struct file_id){.inode = number}, value) < 0)
		must_have(NULL);
}

static bool is_anchor(const struct layer_node *node)
{
	return node->is_directory && node->state.source != SOURCE_SCRATCH;
}

static void list_directories(const struct layer *layer, const struct restore_options *options,
			     struct directories *out)
{
	const struct layer_node *top =
		options->left_alone ? layer_directory(layer, options->left_alone) : NULL;
	struct id_map apart = {.seed = layer->seed};

	for (size_t i = 0; top && i < options->apart->count; i++) {
		struct layer_node *anchor = layer_directory(layer, options->apart->items[i]);

		if (anchor)
			put(&apart, anchor->id, anchor);
	}
	vector_push(out, (struct listed_directory){layer->root, false});
	for (size_t i = 0; i < out->count; i++) {
		struct layer_node *directory = out->items[i].node;
		const bool is_left_alone =
			(out->items[i].is_left_alone || (top && directory == top)) &&
			!get(&apart, directory->id);

		if (is_left_alone)
			put(&out->left_alone, directory->id, directory);
		for_each_layer_entry(entry, directory) {
			struct layer_node *node = layer_shown(entry);

			if (entry->anchor)
				vector_push(out, (struct listed_directory){entry->anchor,
									   is_left_alone});
			if (node && node->is_directory && !is_anchor(node) && node->home == entry)
				vector_push(out, (struct listed_directory){node, is_left_alone});
		}
	}
	id_map_free(&apart);
}

/* The layer's entry for one of the source's; NULL if its directory has no twin. */
static struct layer_entry *twin_entry(struct restorer *restorer, const struct layer_entry *entry)
{
	struct layer_node *directory = get(&restorer->twins, entry->parent->id);

	return directory ? layer_add_entry(restorer->layer, directory, entry->name) : NULL;
}

static void pair_anchors(struct restorer *restorer)
{
	put(&restorer->twins, ROOT_ID, restorer->layer->root);
	vector_for_each(listed, &restorer->theirs) {
		const struct layer_node *node = listed->node;

		if (node->id == ROOT_ID || !is_anchor(node))
			continue;

		struct layer_node *twin =
			layer_add_anchor(restorer->layer, twin_entry(restorer, node->origin));

		twin->shows_host = node->shows_host;
		put(&restorer->twins, node->id, twin);
	}
}

/* A program that still wrote to an equal file would spoil the state that has just come back. */
static bool can_stand_for(const struct restorer *restorer, uint64_t ours, uint64_t theirs,
			  bool times_count)
{
	scoped_scratch_file present = {HOST_FD_NONE};
	scoped_scratch_file wanted = {HOST_FD_NONE};
	struct statx has;
	struct statx wants;

	if (!ours || !theirs || scratch_peek(restorer->layer->scratch, ours, &present) < 0 ||
	    scratch_peek(restorer->source->scratch, theirs, &wanted) < 0 ||
	    stat_descriptor(present.fd, &has) < 0 || stat_descriptor(wanted.fd, &wants) < 0)
		return false;
	if (same_file(file_id_of(&has), file_id_of(&wants)))
		return true;
	return has.stx_size == wants.stx_size &&
	       (!times_count || same_time(time_of(has.stx_mtime), time_of(wants.stx_mtime))) &&
	       !layer_file_is_open(restorer->layer, ours) &&
	       files_have_same_bytes(present.fd, wanted.fd, has.stx_size);
}

static int copy_content(struct restorer *restorer, const struct layer_node *node, uint64_t from,
			uint64_t *to)
{
	const struct restore_options *options = restorer->options;
	scoped_scratch_file file = {HOST_FD_NONE};
	struct statx status;

	if (options->note_content) {
		*to = ++restorer->layer->last_id;
		return options->note_content(options->self, node, from, *to);
	}

	int err = scratch_peek(restorer->source->scratch, from, &file);

	if (err == 0)
		err = stat_descriptor(file.fd, &status);
	if (err == 0)
		err = layer_add_copy(restorer->layer, file.fd, status.stx_size, to);
	if (err != 0)
		return err;
	return scratch_set_times(
		restorer->layer->scratch, *to,
		(struct timespec[]){time_of(status.stx_atime), time_of(status.stx_mtime)});
}

static bool can_stay(const struct restorer *restorer, const struct layer_node *present,
		     const struct layer_node *wanted)
{
	if (!present || is_anchor(present) || present->type != wanted->type ||
	    get(&restorer->taken, present->id))
		return false;
	if (present->type == S_IFREG)
		return can_stand_for(restorer, present->state.backing, wanted->state.backing, true);
	return !present->link || text_equal(present->link, wanted->link);
}

/* `present` is what the layer has under the same name, or NULL. */
static int pair_node(struct restorer *restorer, const struct layer_node *wanted,
		     struct layer_node *present)
{
	const bool stays = can_stay(restorer, present, wanted);
	struct layer_node *twin =
		stays ? present : layer_add_node(restorer->layer, wanted->type, wanted->link);

	put(&restorer->twins, wanted->id, twin);
	put(&restorer->taken, twin->id, twin);
	return stays || !wanted->state.backing
		       ? 0
		       : copy_content(restorer, wanted, wanted->state.backing,
				      &twin->state.backing);
}

static int pair_entries(struct restorer *restorer, struct meeting meeting)
{
	const bool is_left_alone = get(&restorer->theirs.left_alone, meeting.wanted->id);

	for_each_layer_entry(entry, meeting.wanted) {
		struct layer_node *wanted = layer_shown(entry);

		if (!wanted || (is_left_alone && !is_anchor(wanted)))
			continue;

		const struct layer_entry *ours =
			layer_entry(restorer->layer, meeting.present, entry->name);
		struct layer_node *present = ours ? layer_shown(ours) : NULL;
		const int err = get(&restorer->twins, wanted->id)
					? 0
					: pair_node(restorer, wanted, present);

		if (err < 0)
			return err;
		if (!wanted->is_directory)
			continue;
		if (get(&restorer->shown, wanted->id) || !get(&restorer->twins, wanted->id))
			return -ELOOP;
		put(&restorer->shown, wanted->id, wanted);
		vector_push(&restorer->meetings, (struct meeting){wanted, present});
	}
	return 0;
}

/* Such as a copy whose only names left are hard links of the host's that no guest has used. */
static bool lives_without_name(const struct directories *directories, const struct layer_node *node)
{
	return node->has_only_unseen && node->origin &&
	       !get(&directories->left_alone, node->origin->parent->id);
}

static int pair_nodes(struct restorer *restorer)
{
	int err = 0;

	put(&restorer->shown, ROOT_ID, restorer->source->root);
	vector_push(&restorer->meetings,
		    (struct meeting){restorer->source->root, restorer->layer->root});
	for (size_t i = 0; i < restorer->meetings.count && err == 0; i++)
		err = pair_entries(restorer, restorer->meetings.items[i]);
	for_each_layer_node(node, restorer->source) {
		if (err == 0 && lives_without_name(&restorer->theirs, node) &&
		    !get(&restorer->twins, node->id))
			err = pair_node(restorer, node, NULL);
	}
	return err;
}

/* A base that shares its file with a copy would go when that copy does. */
static int plan_base(struct restorer *restorer, struct planned_entry *planned)
{
	const struct baseline *present = planned->entry->baseline;
	const uint64_t wanted = planned->baseline.content;

	if (!present || get(&restorer->backings, present->content) ||
	    !can_stand_for(restorer, present->content, wanted, false))
		return copy_content(restorer, NULL, wanted, &planned->baseline.content);
	planned->baseline.content = present->content;
	return 0;
}

static int plan_entries(struct restorer *restorer, const struct layer_node *directory,
			struct layer_node *twin)
{
	const bool is_shown = get(&restorer->shown, directory->id);

	for_each_layer_entry(entry, directory) {
		if (!entry->changed && !entry->baseline)
			continue;

		struct planned_entry planned = {
			.entry = layer_add_entry(restorer->layer, twin, entry->name),
			.name = {entry->changed, entry->covers}};

		if (is_shown && entry->changed && entry->node)
			planned.node = get(&restorer->twins, entry->node->id);
		if (entry->baseline)
			planned.baseline = *entry->baseline;

		const int err = planned.baseline.content ? plan_base(restorer, &planned) : 0;

		if (err < 0)
			return err;
		vector_push(&restorer->plan, planned);
	}
	return 0;
}

static void set_xattrs(struct layer_node *node, const void *xattrs, size_t size)
{
	free(node->xattrs);
	node->xattrs = size > 0 ? memcpy(must_have(malloc(size)), xattrs, size) : NULL;
	node->xattrs_size = size;
}

static void empty_layer(struct restorer *restorer)
{
	for_each_layer_node(node, restorer->layer) {
		if (lives_without_name(&restorer->ours, node))
			node->has_only_unseen = false;
	}
	vector_for_each(listed, &restorer->ours) {
		struct layer_node *directory = listed->node;

		if (get(&restorer->ours.left_alone, directory->id))
			continue;
		if (is_anchor(directory) && directory->id != ROOT_ID) {
			layer_forget_state(directory);
			set_xattrs(directory, NULL, 0);
		}
		for_each_layer_entry(entry, directory) {
			layer_set_baseline(entry, NULL);
			layer_restore_name(entry);
		}
	}
}

/* A copy keeps the inode number of the host's file. Any other is made from the twin's own id. */
static void take_identity(struct restorer *restorer, struct layer_node *twin,
			  const struct layer_node *node)
{
	const bool has_origin = node->origin && is_anchor(node->origin->parent);

	twin->birth = node->birth;
	if (node->inode < FIRST_SCRATCH_INODE)
		twin->inode = node->inode;
	else if (twin->inode < FIRST_SCRATCH_INODE)
		twin->inode = FIRST_SCRATCH_INODE + twin->id;
	twin->origin = has_origin ? twin_entry(restorer, node->origin) : NULL;
	twin->unseen_names = node->unseen_names;
	twin->has_only_unseen = node->has_only_unseen;
	if (!twin->is_directory)
		twin->state.attr.links = twin->names + twin->unseen_names;
}

static void take_state(struct restorer *restorer, struct layer_node *twin,
		       const struct layer_node *node)
{
	const struct node_state own = twin->state;

	twin->state = node->state;
	twin->state.backing = own.backing;
	twin->state.expected = own.expected;
	twin->state.is_frozen = own.is_frozen;
	/* Of a frozen file, any such time would say that nothing was written. */
	if (own.is_frozen && !node->state.is_frozen)
		twin->state.filled = (struct timespec){0};
	set_xattrs(twin, node->xattrs, node->xattrs_size);
	if (!is_anchor(node))
		take_identity(restorer, twin, node);
}

static void carry_out(struct restorer *restorer)
{
	empty_layer(restorer);
	vector_for_each(planned, &restorer->plan) {
		if (planned->baseline.mode)
			layer_set_baseline(planned->entry, &planned->baseline);
		if (planned->name.changed)
			layer_change_name(planned->entry, planned->node, planned->name.covers);
	}
	for_each_layer_node(node, restorer->source) {
		struct layer_node *twin = get(&restorer->twins, node->id);

		if (twin && !get(&restorer->theirs.left_alone, node->id))
			take_state(restorer, twin, node);
	}
}

static int work_out(struct restorer *restorer)
{
	for_each_layer_node(node, restorer->layer) {
		if (node->state.backing)
			put(&restorer->backings, node->state.backing, node);
	}
	list_directories(restorer->layer, restorer->options, &restorer->ours);
	list_directories(restorer->source, restorer->options, &restorer->theirs);
	pair_anchors(restorer);

	int err = pair_nodes(restorer);

	vector_for_each(listed, &restorer->theirs) {
		const uint64_t id = listed->node->id;
		struct layer_node *twin = get(&restorer->twins, id);

		if (err == 0 && twin && !get(&restorer->theirs.left_alone, id))
			err = plan_entries(restorer, listed->node, twin);
	}
	if (restorer->ours.failed || restorer->theirs.failed || restorer->meetings.failed ||
	    restorer->plan.failed)
		return -ENOMEM;
	return err;
}

int layer_restore(struct layer *layer, const struct layer *source,
		  const struct restore_options *options)
{
	struct restorer restorer = {.layer = layer, .source = source, .options = options};
	struct id_map *const maps[] = {&restorer.ours.left_alone, &restorer.theirs.left_alone,
				       &restorer.twins,		  &restorer.taken,
				       &restorer.shown,		  &restorer.backings};

	for (size_t i = 0; i < ARRAY_LENGTH(maps); i++)
		maps[i]->seed = layer->seed;

	const int err = work_out(&restorer);

	if (err == 0)
		carry_out(&restorer);
	for (size_t i = 0; i < ARRAY_LENGTH(maps); i++)
		id_map_free(maps[i]);
	free(restorer.ours.items);
	free(restorer.theirs.items);
	free(restorer.meetings.items);
	free(restorer.plan.items);
	return err;
}
