/*
 * Backing files are linked into the new layer, from the sandbox or from its former frozen layer. So
 * there is never more than one layer below a journal, and the file system frees each file with the
 * last layer that has it.
 *
 * The supervisor takes a frame of the index while it holds only that directory's lock. So a frame
 * may touch no entry but its own, and nothing may depend on its having been taken. What cannot be
 * put that way starts the new journal instead: a file or directory of the host's under another
 * name, a change to a host's file that has several names, and a file that is still open.
 */
#include "layer/freeze.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/text.h"
#include "layer/index_writer.h"
#include "layer/rewrite.h"
#include "layer/save.h"
#include "layer/tree_records.h"

enum {
	FEW_FILES = 32
};

struct visit {
	struct layer_node *directory;
	bool is_in_target;
};

struct freezer {
	struct layer *layer;
	const struct freezing *to;
	struct frozen_layer result;
	struct index_writer index;
	struct id_map open_files;      /* the numbers of the files that stay the sandbox's own */
	struct id_map origins;	       /* the addresses of the origins of nodes that stay live */
	struct id_map counted;	       /* the ids of the files with several names in the index */
	struct backing_list unsynced;  /* the files that were in no frozen layer before */
	VECTOR(struct record) live;    /* for the new journal */
	VECTOR(struct visit) to_visit; /* every directory, each after the one that introduces it */
};

static bool has(const struct id_map *set, uint64_t number)
{
	return id_map_get(set, (struct file_id){.inode = number});
}

static void add(struct id_map *set, uint64_t number)
{
	if (id_map_put(set, (struct file_id){.inode = number}, set) < 0)
		must_have(NULL);
}

static int link_file(struct freezer *freezer, uint64_t number)
{
	const struct scratch_file_name name = scratch_name_text(scratch_content(number));
	const struct scratch scratch = freezer->layer->scratch;
	const int to = freezer->to->directory.raw;

	if (number <= freezer->layer->frozen.last_id &&
	    linkat(scratch.frozen.raw, name.text, to, name.text, 0) == 0)
		return 0;
	if (linkat(scratch.data.raw, name.text, to, name.text, 0) < 0)
		return errno == EEXIST ? 0 : last_error();
	return vector_push(&freezer->unsynced, number) ? 0 : -ENOMEM;
}

/* From now on the file's atime and ctime change with what others do, so the record has them. */
static void take_status(struct layer_node *node, const struct statx *status, bool is_untouched)
{
	struct node_state *state = &node->state;

	if (!is_untouched && later_time(time_of(status->stx_ctime), state->attr.ctime))
		state->attr.ctime = time_of(status->stx_ctime);
	state->attr.atime = time_of(status->stx_atime);
	state->attr.blocks = status->stx_blocks;
	state->is_frozen = true;
	if (node->origin) {
		state->filled = is_untouched ? state->filled : (struct timespec){0};
		return;
	}
	/* It has no original to be compared with, so its next copy can count as untouched. */
	state->attr.size = status->stx_size;
	state->attr.mtime = time_of(status->stx_mtime);
	state->filled = state->attr.ctime;
}

static int freeze_file(struct freezer *freezer, struct layer_node *node)
{
	const struct node_state *state = &node->state;
	struct statx status;

	if (state->is_frozen)
		return link_file(freezer, state->backing);

	const int err =
		scratch_stat(freezer->layer->scratch, scratch_content(state->backing), &status);

	if (err != 0)
		return err;

	const bool is_untouched = same_time(time_of(status.stx_ctime), state->filled) &&
				  same_time(time_of(status.stx_mtime), state->attr.mtime);

	/* Only its own times tell of a copy that a kill has left short. */
	if ((is_untouched && status.stx_size < state->attr.size) ||
	    (freezer->to->is_running && layer_file_is_open(freezer->layer, state->backing))) {
		add(&freezer->open_files, state->backing);
		return vector_push(&freezer->unsynced, state->backing) ? 0 : -ENOMEM;
	}
	take_status(node, &status, is_untouched);
	return link_file(freezer, state->backing);
}

static bool stays_live(const struct layer_node *node)
{
	if (node->is_directory)
		return node->origin != NULL; /* no name leads to an anchor unless it is moved */
	if (state_has_own_content(node->state) || node->state.attr.links != node->names)
		return true;
	return node->origin &&
	       !(node->names == 1 && node->origin->changed && node->origin->node == node);
}

static uint64_t bytes_of(const struct layer_node *node)
{
	return node->state.is_frozen ? node->state.attr.blocks * S_BLKSIZE : 0;
}

static int freeze_files(struct freezer *freezer)
{
	for_each_layer_node(node, freezer->layer) {
		node->state.expected = (struct expectation){0};
		if (!node->is_reachable || node->is_directory)
			continue;

		const int err = node->state.backing ? freeze_file(freezer, node) : 0;

		if (err < 0)
			return err;
		freezer->result.bytes += bytes_of(node);
		if (!stays_live(node) || !state_needs_record(&node->state))
			continue;
		vector_push(&freezer->live, record_of_node(node));
		add(&freezer->origins, (uintptr_t)node->origin);
	}
	return 0;
}

/* Its other names must show fewer links; see vfs/lower/lost_links.h. */
static bool has_other_names_on_host(const struct layer_entry *entry)
{
	scoped_free char *path = S_ISDIR(entry->baseline->mode) ? NULL : layer_host_path(entry);
	struct stat status;

	return path && lstat(path, &status) == 0 && status.st_nlink > 1 &&
	       status.st_ino == entry->baseline->inode;
}

static void index_record(struct freezer *freezer, struct record record)
{
	index_add(&freezer->index, &record);
}

static void index_anchor(struct freezer *freezer, struct layer_node *anchor)
{
	struct record record = record_of_anchor(anchor);

	record.holds_changes = anchor->holds_changes;
	index_record(freezer, record);
	if (state_needs_record(&anchor->state))
		index_record(freezer, record_of_node(anchor));
}

static void index_node(struct freezer *freezer, struct layer_node *node)
{
	index_record(freezer, record_of_node(node));
	if (has(&freezer->counted, node->id))
		return;
	if (node->names > 1)
		add(&freezer->counted, node->id);
	freezer->result.indexed_inodes++;
	freezer->result.indexed_bytes += bytes_of(node);
}

static int freeze_baseline(struct freezer *freezer, const struct layer_entry *entry, bool is_live)
{
	const uint64_t content = entry->baseline->content;

	if (is_live || has(&freezer->origins, (uintptr_t)entry) || has_other_names_on_host(entry))
		vector_push(&freezer->live, record_of_baseline(entry));
	else
		index_record(freezer, record_of_baseline(entry));

	const int err =
		content && !has(&freezer->open_files, content) ? link_file(freezer, content) : 0;

	return err == -ENOENT ? 0 : err; /* a change can do without its base */
}

static int freeze_entry(struct freezer *freezer, const struct layer_entry *entry)
{
	struct layer_node *node = entry->changed ? entry->node : NULL;
	const bool is_live = node && stays_live(node);

	if (entry->anchor)
		index_anchor(freezer, entry->anchor);

	const int err = entry->baseline ? freeze_baseline(freezer, entry, is_live) : 0;

	if (node && !is_live)
		index_node(freezer, node);
	if (is_live)
		vector_push(&freezer->live, record_of_name(entry));
	else if (entry->changed)
		index_record(freezer, record_of_name(entry));
	index_end_frame(&freezer->index, entry->parent->id, entry->name);
	return err;
}

static int freeze_directory(struct freezer *freezer, struct visit visit,
			    const struct layer_node *target)
{
	const struct node_state *state = &visit.directory->state;
	const bool is_in_target = visit.is_in_target || (target && visit.directory == target);
	bool has_change = state->own_mode || state->own_xattrs;

	visit.directory->is_reachable = false; /* so that those that are missed stand out */
	for_each_layer_entry(entry, visit.directory) {
		struct layer_node *node = entry->changed ? entry->node : NULL;
		const int err = freeze_entry(freezer, entry);

		if (err < 0)
			return err;
		has_change |= entry->changed;
		if (entry->anchor)
			vector_push(&freezer->to_visit,
				    (struct visit){entry->anchor, is_in_target});
		if (node && node->is_directory && !node->origin)
			vector_push(&freezer->to_visit, (struct visit){node, false});
	}
	freezer->result.changes_target |= is_in_target && has_change;
	return 0;
}

static int freeze_tree(struct freezer *freezer)
{
	struct layer *layer = freezer->layer;
	const struct layer_node *target =
		layer->target[0] ? layer_directory(layer, layer->target) : NULL;
	int err = 0;

	if (state_needs_record(&layer->root->state))
		vector_push(&freezer->live, record_of_node(layer->root));
	vector_push(&freezer->to_visit, (struct visit){layer->root, false});
	for (size_t i = 0; i < freezer->to_visit.count && err == 0; i++)
		err = freeze_directory(freezer, freezer->to_visit.items[i], target);
	/* Only a repaired journal can have an anchor that the root does not lead to. */
	for_each_layer_node(node, layer) {
		if (err == 0 && node->is_reachable && node->is_directory && node->origin)
			err = -EBADMSG;
	}
	return freezer->to_visit.failed || freezer->live.failed ? -ENOMEM : err;
}

static int sync_all(struct freezer *freezer)
{
	const struct scratch scratch = freezer->layer->scratch;
	const struct host_fd directory = freezer->to->directory;
	scoped_fd parent = HOST_FD_NONE;

	/* One call for the whole file system is faster than many for single files. */
	if (freezer->unsynced.count > FEW_FILES)
		return (int)checked(syncfs(directory.raw));
	return scratch_sync_sandbox(scratch)
		       ?: scratch_sync_files(scratch, &freezer->unsynced)
		       ?: directory_open(directory, "..", &parent)
		       ?: (int)checked(fsync(directory.raw))
		       ?: (int)checked(fsync(parent.raw));
}

static int write_live(const struct freezer *freezer)
{
	struct rewrite rewrite = rewrite_begin(freezer->to->sandbox, &freezer->result);

	rewrite_add(&rewrite, record_of_target(freezer->layer));
	vector_for_each(record, &freezer->live)
		rewrite_add(&rewrite, *record);
	return rewrite_finish(&rewrite);
}

/* A running supervisor may write below its sandbox, where these files still have names. */
static void protect_files(const struct freezer *freezer)
{
	vector_for_each(number, &freezer->unsynced)
		(void)!fchmodat(freezer->to->directory.raw,
				scratch_name_text(scratch_content(*number)).text, S_IRUSR, 0);
}

static int commit(struct freezer *freezer)
{
	const struct freezing *to = freezer->to;
	const int err = (int)checked(linkat(to->directory.raw, FROZEN_INDEX, to->sandbox.raw,
					    frozen_link_name(to->id).text, 0))
				?: sync_all(freezer)
				?: write_live(freezer);

	if (err == 0 && to->is_running)
		protect_files(freezer);
	return err;
}

int layer_freeze(struct layer *layer, const struct freezing *freezing)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_adopt(openat(freezing->directory.raw, FROZEN_INDEX,
				       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR),
				&file);

	if (err < 0)
		return err;

	struct freezer freezer = {
		.layer = layer,
		.to = freezing,
		.result = {.id = freezing->id, .last_id = layer->last_id},
		.index = {.file = file, .id = freezing->id},
	};

	layer_find_reachable(layer);
	err = freeze_files(&freezer) ?: freeze_tree(&freezer);

	const int64_t slots = index_finish(&freezer.index);

	freezer.result.slots = (uint64_t)MAX(slots, 0);
	freezer.result.live_records = freezer.live.count;
	if (err == 0)
		err = slots < 0 ? (int)slots : commit(&freezer);
	id_map_free(&freezer.open_files);
	id_map_free(&freezer.origins);
	id_map_free(&freezer.counted);
	vector_clear(&freezer.unsynced);
	vector_clear(&freezer.live);
	vector_clear(&freezer.to_visit);
	return err;
}
