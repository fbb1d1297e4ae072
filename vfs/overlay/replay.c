/* Outside a run, layer/load.c makes the same checks. */
#include "vfs/overlay/replay.h"

#include <sys/param.h>

#include "vfs/lower/freshness.h"
#include "vfs/lower/lost_links.h"
#include "vfs/overlay/durability.h"

struct replay {
	struct id_map nodes;	      /* by id */
	const struct id_map *earlier; /* likewise, the nodes that the tree had before a reload */
	bool has_target;
	bool is_of_this_target;
};

static struct node *known_node(struct replay *replay, uint64_t id)
{
	return id_map_get(&replay->nodes, number_key(id));
}

static int introduce(struct replay *replay, struct node *node, uint64_t id)
{
	node->id = id;
	vfs.last_id = MAX(vfs.last_id, id);
	return id_map_put(&replay->nodes, number_key(id), node);
}

/* A directory may have been taken already, for the anchor that is now at its path. */
static struct node *earlier_node(struct replay *replay, uint64_t id)
{
	struct node *node = replay->earlier ? id_map_get(replay->earlier, number_key(id)) : NULL;

	return node && !node->id ? node : NULL;
}

/* Guests may be inside it, so it is the same node that shows something else from now on. */
void replay_show_host(struct node *node, struct entry *origin)
{
	struct directory *directory = node->directory;

	if (node->from_view)
		return;
	node->state = (struct node_state){.attr = node->state.attr, .source = SOURCE_HOST};
	node->origin = node->home = origin;
	directory->shows_host = entry_shows_host(origin);
	directory->gone = false;
	origin->node = node;
	freshness_expire_directory(node);
}

static int replay_anchor(struct replay *replay, uint64_t id, struct entry *entry)
{
	/* The view has already made the directories that lead to its parts. */
	struct node *node = entry->changed ? NULL : entry->node;

	if (entry->anchor || entry->parent->state.source == SOURCE_SCRATCH ||
	    known_node(replay, id))
		return -EBADMSG;
	if (earlier_node(replay, id))
		node = earlier_node(replay, id);
	if (!node || !node->directory || (replay->earlier && node->id))
		node = node_create_host(entry, S_IFDIR, NULL);
	else if (replay->earlier)
		replay_show_host(node, entry);
	if (!node)
		return -ENOMEM;
	if (!node->from_view)
		node->mount = entry_mount(entry);
	entry->anchor = node;
	return node->id ? -EBADMSG : introduce(replay, node, id);
}

static int replay_baseline(const struct baseline *baseline, struct entry *entry)
{
	vfs_free(move_pointer(&entry->baseline));
	if (!baseline->mode)
		return 0;
	entry->baseline = vfs_allocate(sizeof(*baseline));
	if (!entry->baseline)
		return -ENOMEM;
	*entry->baseline = *baseline;
	vfs.last_id = MAX(vfs.last_id, baseline->content);
	return 0;
}

static int replay_state(struct node *node, const struct record_node *stored)
{
	struct node_state state = stored->state;

	if (node->type != (state.attr.mode & S_IFMT) ||
	    (node->state.source == SOURCE_SCRATCH) != (state.source == SOURCE_SCRATCH) ||
	    mount_is_kernel(node->mount))
		return -EBADMSG;
	durability_replay_state(&node->state, &state);
	state.source = node->state.source;
	node->state = state;
	node->lower.expires = 0;
	vfs.last_id = MAX(vfs.last_id, state.backing);
	if (node->directory) {
		node->directory->has_git_snapshot = state.has_git_snapshot;
		directory_keep_visible(node);
	}
	vfs_free(move_pointer(&node->xattrs));
	if (stored->xattrs_size == 0)
		return 0;
	node->xattrs = blob_create(stored->xattrs, stored->xattrs_size);
	return node->xattrs ? 0 : -ENOMEM;
}

static int replay_node(struct replay *replay, const struct record *record, struct entry *origin)
{
	const struct record_node *stored = &record->node;
	struct node *node = known_node(replay, record->id);

	if (!node) {
		node = earlier_node(replay, record->id);
		if (!node && (node = node_create(stored->state.attr.mode & S_IFMT, stored->link)))
			node->mount = vfs.root->mount;
		if (!node || introduce(replay, node, record->id) < 0)
			return -ENOMEM;
		if (node->directory)
			node->directory->shows_host = false;
		node->state.source = SOURCE_SCRATCH;
		node->origin = origin;
		node->lower.shared = false;
	}
	if (node->state.source == SOURCE_SCRATCH) {
		node->birth = stored->birth;
		node->inode = stored->inode;
	}
	return replay_state(node, stored);
}

static int replay_name(struct replay *replay, const struct record *record, struct entry *entry)
{
	struct node *node = known_node(replay, record->id);

	if ((record->id && !node) || mount_is_kernel(entry->parent->mount))
		return -EBADMSG;
	entry_set(entry, record->name.changed ? node : entry->anchor, record->name);
	directory_keep_visible(entry->parent);
	return 0;
}

/* For a record that names an entry. */
static int replay_at_entry(struct replay *replay, const struct record *record)
{
	struct node *parent = known_node(replay, record->entry.directory);

	if (!parent || !parent->directory)
		return -EBADMSG;

	struct entry *entry = directory_find_or_add(parent, record->entry.name);

	if (!entry)
		return -ENOMEM;
	switch (record->type) {
	case RECORD_ANCHOR:
		return replay_anchor(replay, record->id, entry);
	case RECORD_BASELINE:
		return replay_baseline(&record->baseline, entry);
	case RECORD_NODE:
		return replay_node(replay, record, entry);
	default:
		return replay_name(replay, record, entry);
	}
}

static int replay_record(void *self, const struct record *record)
{
	struct replay *replay = self;

	if (record->entry.directory)
		return replay_at_entry(replay, record);
	if (record->type == RECORD_NODE)
		return replay_node(replay, record, NULL);
	if (record->type == RECORD_MARK) {
		durability_replay_mark();
		return 0;
	}
	replay->has_target = true;
	replay->is_of_this_target = strcmp(record->target, vfs.target) == 0;
	return 0;
}

/* With one name for each directory, all that the root leads to is a tree. */
static int check_entries(void)
{
	for_each_node(parent) {
		if (lost_links_note_copy(parent) < 0)
			return -ENOMEM;
		if (!parent->directory)
			continue;
		for_each_entry(entry, parent->directory) {
			/* After a reload, the directory that a guest saw here may be elsewhere. */
			if (!entry->changed && entry->node && entry->node->directory &&
			    entry->node->home != entry)
				entry->node = NULL;

			struct node *node =
				entry->changed || !entry->anchor ? entry->node : entry->anchor;

			if (node && node->directory && node->home != entry)
				return -EBADMSG;
			if (node && entry->changed && !node->directory &&
			    node->state.attr.links == 0)
				return -EBADMSG;
			if (lost_links_count(entry) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

int replay_journal(struct host_fd sandbox, const struct id_map *earlier)
{
	struct replay replay = {.earlier = earlier};
	int err = introduce(&replay, vfs.root, ROOT_ID);

	if (err == 0)
		err = journal_open(&vfs.journal, sandbox, replay_record, &replay);
	id_map_free(&replay.nodes);
	if (err == 0)
		err = check_entries();
	if (err < 0 || !replay.has_target)
		return err;
	return replay.is_of_this_target ? 1 : -EXDEV;
}
