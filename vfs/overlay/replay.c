/* Outside a run, layer/load.c makes the same checks. */
#include "vfs/overlay/replay.h"

#include "vfs/lower/freshness.h"
#include "vfs/lower/lost_links.h"
#include "vfs/overlay/bases.h"
#include "vfs/overlay/durability.h"
#include "vfs/overlay/quota.h"

static struct replay {
	struct lock lock;	      /* for the records of the index, which come at any time */
	struct id_map nodes;	      /* by id; after the journal, kept only for the index */
	const struct id_map *earlier; /* likewise, the nodes that the tree had before a reload */
	const uint32_t *frames;
} replay;

static struct node *known_node(uint64_t id)
{
	return id_map_get(&replay.nodes, number_key(id));
}

/* It writes nothing for a number of the index, so it cannot race with those who give out more. */
static void note_number(uint64_t number)
{
	if (number > vfs.last_id)
		vfs.last_id = number;
}

static int introduce(struct node *node, uint64_t id)
{
	node->id = id;
	note_number(id);
	return id_map_put(&replay.nodes, number_key(id), node);
}

void replay_retain(bool (*keep)(void *node))
{
	id_map_retain(&replay.nodes, keep);
}

/* A directory may have been taken already, for the anchor that is now at its path. */
static struct node *earlier_node(uint64_t id)
{
	struct node *node = replay.earlier ? id_map_get(replay.earlier, number_key(id)) : NULL;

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

static int replay_anchor(const struct record *record, struct entry *entry)
{
	const uint64_t id = record->id;
	/* The view has already made the directories that lead to its parts. */
	struct node *node = entry->changed ? NULL : entry->node;

	if (entry->anchor && entry->anchor->id == id)
		return 0;
	if (entry->anchor || entry->parent->state.source == SOURCE_SCRATCH || known_node(id))
		return -EBADMSG;
	if (earlier_node(id))
		node = earlier_node(id);
	if (!node || !node->directory || (replay.earlier && node->id))
		node = node_create_host(entry, S_IFDIR, NULL);
	else if (replay.earlier)
		replay_show_host(node, entry);
	if (!node)
		return -ENOMEM;
	if (!node->from_view)
		node->mount = entry_mount(entry);
	entry->anchor = node;
	if (record->holds_changes)
		directory_keep_visible(node);
	return node->id ? -EBADMSG : introduce(node, id);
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
	note_number(baseline->content);
	return 0;
}

static int replay_state(struct node *node, const struct record_node *stored, bool is_indexed)
{
	struct node_state state = stored->state;

	if (node->type != (state.attr.mode & S_IFMT) ||
	    (node->state.source == SOURCE_SCRATCH) != (state.source == SOURCE_SCRATCH) ||
	    mount_is_kernel(node->mount))
		return -EBADMSG;
	if (!is_indexed)
		durability_replay_state(&node->state, &state);
	state.source = node->state.source;
	node->state = state;
	node->lower.expires = 0;
	note_number(state.backing);
	if (state.is_frozen)
		node->overlay.backing_id = (struct file_id){0};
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

static int replay_node(const struct record *record, struct entry *origin, bool is_indexed)
{
	const struct record_node *stored = &record->node;
	struct node *node = known_node(record->id);

	/* A file with several names has the same record in the frame of each. */
	if (is_indexed && node && node->state.source == SOURCE_SCRATCH)
		return 0;
	if (!node) {
		node = earlier_node(record->id);
		if (!node && (node = node_create(stored->state.attr.mode & S_IFMT, stored->link)))
			node->mount = vfs.root->mount;
		if (!node || introduce(node, record->id) < 0)
			return -ENOMEM;
		if (node->directory)
			node->directory->shows_host = false;
		node->state.source = SOURCE_SCRATCH;
		node->origin = origin;
		node->lower.shared = false;
		/* Those in the index count from the start. */
		node->names = !is_indexed ? 0 : node->directory ? 1 : stored->state.attr.links;
		if (is_indexed)
			quota_note_indexed(node, &stored->state);
	}
	if (node->state.source == SOURCE_SCRATCH) {
		node->birth = stored->birth;
		node->inode = stored->inode;
	}
	return replay_state(node, stored, is_indexed);
}

static int replay_name(const struct record *record, struct entry *entry, bool is_indexed)
{
	struct node *node = known_node(record->id);

	if ((record->id && !node) || mount_is_kernel(entry->parent->mount))
		return -EBADMSG;
	(is_indexed ? entry_show : entry_set)(entry, record->name.changed ? node : entry->anchor,
					      record->name);
	directory_keep_visible(entry->parent);
	if (is_indexed && node && node->origin == entry)
		bases_note_sharing(node);
	return 0;
}

static int replay_in_tree(const struct record *record, bool is_indexed)
{
	struct node *parent = known_node(record->entry.directory);
	struct entry *entry = NULL;

	if (record->entry.directory ? !parent || !parent->directory : record->type != RECORD_NODE)
		return -EBADMSG;
	if (parent && !(entry = directory_add(parent, record->entry.name)))
		return -ENOMEM;
	switch (record->type) {
	case RECORD_ANCHOR:
		return replay_anchor(record, entry);
	case RECORD_BASELINE:
		return replay_baseline(&record->baseline, entry);
	case RECORD_NODE:
		return replay_node(record, entry, is_indexed);
	default:
		return replay_name(record, entry, is_indexed);
	}
}

static int replay_indexed(UNUSED void *self, const struct record *record)
{
	scoped_lock(&replay.lock);
	return replay_in_tree(record, true);
}

/* A reload takes it all, so that every node that guests hold is found again. */
static int replay_frozen(const struct frozen_layer *layer)
{
	vfs.frozen = (struct frozen_index){.layer = *layer, .take = replay_indexed};
	note_number(layer->last_id);

	int err = layer->slots ? frozen_open(&vfs.frozen, vfs.journal.directory) : 0;

	for (const uint32_t *frame = replay.frames; frame && *frame && err == 0; frame++)
		err = frozen_take_frame(&vfs.frozen, *frame);
	return err == 0 && replay.earlier ? frozen_take_all(&vfs.frozen) : err;
}

static int replay_record(UNUSED void *self, const struct record *record)
{
	if (record->type == RECORD_FROZEN && vfs.journal.size == JOURNAL_HEADER_BYTES &&
	    !vfs.frozen.take)
		return replay_frozen(&record->frozen);
	if (record->type == RECORD_MARK)
		durability_replay_mark();
	return record->type > RECORD_TARGET ? replay_in_tree(record, false) : 0;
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

int replay_journal(struct host_fd sandbox, const uint32_t *frames, const struct id_map *earlier)
{
	frozen_close(&vfs.frozen);
	id_map_free(&replay.nodes);
	replay = (struct replay){LOCK_INIT(LOCK_REPLAY), .earlier = earlier, .frames = frames};

	const int err = introduce(vfs.root, ROOT_ID)
				?: journal_open(&vfs.journal, sandbox, replay_record, NULL);

	replay.earlier = NULL;
	if (!vfs.frozen.bytes)
		id_map_free(&replay.nodes);
	return err < 0 ? err : check_entries();
}
