#include "vfs/records.h"

#include "vfs/durability.h"

enum {
	SNAPSHOT_FRAME_BYTES = 1 << 20
};

static void put_time(struct wire_writer *out, struct timespec time)
{
	wire_put_u64(out, (uint64_t)time.tv_sec);
	wire_put_u32(out, (uint32_t)time.tv_nsec);
}

static void put_entry(struct wire_writer *out, const struct entry *entry)
{
	wire_put_u64(out, entry ? entry->parent->id : 0);
	wire_put_string(out, entry ? entry->name : "");
}

void record_target(struct journal *journal, const char *path)
{
	struct wire_writer *out = &journal->pending;

	wire_put_u8(out, RECORD_TARGET);
	wire_put_string(out, path ? path : "");
	wire_put_u8(out, RECORD_END);
}

void record_anchor(struct journal *journal, struct node *directory)
{
	struct wire_writer *out = &journal->pending;

	wire_put_u8(out, RECORD_ANCHOR);
	wire_put_u64(out, directory->id);
	put_entry(out, directory->origin);
	wire_put_u8(out, directory->directory->kind == DIRECTORY_HOST && !is_home_root(directory));
	wire_put_u8(out, RECORD_END);
}

void record_baseline(struct journal *journal, struct entry *entry)
{
	struct wire_writer *out = &journal->pending;
	const struct baseline *baseline = entry->baseline;

	wire_put_u8(out, RECORD_BASELINE);
	put_entry(out, entry);
	wire_put_u32(out, baseline->mode);
	wire_put_u64(out, baseline->inode);
	wire_put_u64(out, baseline->size);
	put_time(out, baseline->mtime);
	put_time(out, baseline->ctime);
	wire_put_u8(out, baseline->sealed + baseline->altered);
	put_time(out, baseline->taken);
	wire_put_u8(out, RECORD_END);
}

static uint8_t node_flags(const struct node_state *state)
{
	return (state->source == SOURCE_SCRATCH ? NODE_IN_SCRATCH : 0) |
	       (state->own_mode ? NODE_OWN_MODE : 0) | (state->own_times ? NODE_OWN_TIMES : 0) |
	       (state->own_xattrs ? NODE_OWN_XATTRS : 0) | (state->sealed ? NODE_SEALED : 0) |
	       (state->removed ? NODE_REMOVED : 0);
}

void record_node(struct journal *journal, struct node *node, const struct node_state *state,
		 const struct blob *xattrs)
{
	struct wire_writer *out = &journal->pending;
	const bool is_expected = state->backing && state->expected.offset > journal->last_mark;

	wire_put_u8(out, RECORD_NODE);
	wire_put_u64(out, node->id);
	wire_put_u8(out, node_flags(state) | (is_expected ? NODE_EXPECTED : 0) |
				 (is_expected && state->expected.dense ? NODE_DENSE : 0));
	wire_put_u32(out, state->attr.mode);
	wire_put_u32(out, state->attr.uid);
	wire_put_u32(out, state->attr.gid);
	wire_put_u32(out, state->attr.links);
	wire_put_u32(out, (uint32_t)state->link_delta);
	wire_put_u64(out, state->attr.size);
	wire_put_u64(out, is_expected ? state->expected.size : state->attr.rdev);
	wire_put_u64(out, state->backing);
	put_time(out, state->attr.atime);
	put_time(out, state->attr.mtime);
	put_time(out, state->attr.ctime);
	put_time(out, state->filled);

	pthread_mutex_lock(&node->lock);
	put_time(out, node->birth);
	wire_put_u64(out, node->inode);
	pthread_mutex_unlock(&node->lock);

	put_entry(out, node->directory ? NULL : node->origin);
	wire_put_string(out, node->link ? node->link : "");
	wire_put_bytes(out, xattrs ? xattrs->bytes : NULL, xattrs ? xattrs->size : 0);
	wire_put_u8(out, RECORD_END);
}

void record_name(struct journal *journal, struct entry *entry, struct name_state state)
{
	struct wire_writer *out = &journal->pending;

	wire_put_u8(out, RECORD_NAME);
	put_entry(out, entry);
	wire_put_u64(out, state.changed && state.node ? state.node->id : 0);
	wire_put_u8(out, (state.changed ? NAME_CHANGED : 0) | (state.covers ? NAME_COVERS : 0));
	wire_put_u8(out, RECORD_END);
}

static int flush_if_large(struct journal *journal)
{
	return journal->pending.size < SNAPSHOT_FRAME_BYTES ? 0 : journal_flush(journal);
}

static int compare_ids(const void *left, const void *right)
{
	uint64_t left_id = (*(struct node *const *)left)->id;
	uint64_t right_id = (*(struct node *const *)right)->id;

	return (left_id > right_id) - (left_id < right_id);
}

/* An anchor's id is above its parent's, so this order puts parents first. */
static int snapshot_anchors(struct vfs *vfs, struct journal *journal)
{
	scoped_writer list = {0};
	int err = 0;

	for_each_node(node, vfs) {
		if (node->id && node->directory && node->origin)
			wire_put_raw(&list, &node, sizeof(struct node *));
	}
	if (list.failed || list.size == 0)
		return list.failed ? -ENOMEM : 0;

	struct node **anchors = (struct node **)list.data;
	size_t count = list.size / sizeof(struct node *);

	qsort(anchors, count, sizeof(struct node *), compare_ids);
	for (size_t i = 0; i < count && err == 0; i++) {
		record_anchor(journal, anchors[i]);
		err = flush_if_large(journal);
	}
	return err;
}

static bool has_own_state(const struct node *node)
{
	const struct node_state *state = &node->state;

	if (!node->directory)
		return state->source == SOURCE_SCRATCH && state->attr.links > 0;
	return state->source == SOURCE_SCRATCH || state->own_mode || state->own_times ||
	       state->own_xattrs || state->removed;
}

static int snapshot_entries(struct journal *journal, struct directory *directory)
{
	for_each_entry(entry, directory) {
		if (entry->baseline)
			record_baseline(journal, entry);
		if (entry->changed)
			record_name(journal, entry,
				    (struct name_state){entry->node, true, entry->covers});

		int err = flush_if_large(journal);

		if (err < 0)
			return err;
	}
	return 0;
}

int records_snapshot(void *self, struct journal *journal)
{
	struct vfs *vfs = self;
	int err = durability_sync(vfs);

	if (err < 0)
		return err;
	for_each_node(node, vfs)
		node->state.expected = (struct expectation){0};
	record_target(journal, vfs->target);
	err = snapshot_anchors(vfs, journal);
	for_each_node(node, vfs) {
		if (err == 0 && node->id && has_own_state(node)) {
			record_node(journal, node, &node->state, node->xattrs);
			err = flush_if_large(journal);
		}
	}
	for_each_node(node, vfs) {
		if (err == 0 && node->id && node->directory)
			err = snapshot_entries(journal, node->directory);
	}
	return err;
}
