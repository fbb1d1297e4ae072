/* Rebuilds the tree from a journal, which may be damaged in any way. It asks the host nothing. */
#include <string.h>
#include <sys/param.h>

#include "vfs/durability.h"
#include "vfs/lookup.h"
#include "vfs/records.h"

/* Ids become inode numbers, which must not wrap. */
#define ID_LIMIT (UINT64_C(1) << 48)

static struct node *known_node(struct replay *replay, uint64_t id)
{
	return id_map_get(&replay->nodes, (struct file_id){.inode = id});
}

static bool reserve_id(struct vfs *vfs, uint64_t id)
{
	if (id >= ID_LIMIT)
		return false;
	if (id > vfs->last_id)
		vfs->last_id = id;
	return true;
}

static int introduce(struct replay *replay, struct node *node, uint64_t id)
{
	if (id == 0 || node->id || known_node(replay, id) || !reserve_id(replay->vfs, id))
		return -EBADMSG;
	node->id = id;
	return id_map_put(&replay->nodes, (struct file_id){.inode = id}, node);
}

static struct timespec get_time(struct wire_reader *in)
{
	struct timespec time;

	time.tv_sec = (time_t)wire_get_u64(in);
	time.tv_nsec = wire_get_u32(in);
	in->failed |= time.tv_nsec >= 1000000000;
	return time;
}

static bool valid_name(const char *name)
{
	return name[0] && strlen(name) <= NAME_MAX && !strchr(name, '/') &&
	       strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* `*out` is NULL if the record names no entry. */
static int get_optional_entry(struct replay *replay, struct wire_reader *in, struct entry **out)
{
	uint64_t parent_id = wire_get_u64(in);
	const char *name = wire_get_string(in);
	struct node *parent = known_node(replay, parent_id);

	*out = NULL;
	if (parent_id == 0 && !name[0])
		return 0;
	if (!parent || !parent->directory || !valid_name(name))
		return -EBADMSG;
	*out = directory_find_or_add(replay->vfs, parent, name);
	return *out ? 0 : -ENOMEM;
}

static int get_entry(struct replay *replay, struct wire_reader *in, struct entry **out)
{
	int err = get_optional_entry(replay, in, out);

	return err == 0 && !*out ? -EBADMSG : err;
}

static int replay_target(struct replay *replay, struct wire_reader *in)
{
	free(replay->target);
	replay->target = strdup(wire_get_string(in));
	return replay->target ? 0 : -ENOMEM;
}

static int replay_anchor(struct replay *replay, struct wire_reader *in)
{
	uint64_t id = wire_get_u64(in);
	struct entry *entry;
	int err = get_entry(replay, in, &entry);
	bool showed_host = wire_get_u8(in);

	if (err < 0)
		return err;
	if (entry->anchor || id <= entry->parent->id ||
	    entry->parent->state.source == SOURCE_SCRATCH)
		return -EBADMSG;

	/* The view has already made the directories that lead to its parts. */
	struct node *node = entry->changed ? NULL : entry->node;

	if (!node || !node->directory) {
		node = lookup_create_host_node(replay->vfs, entry, S_IFDIR, NULL);
		if (!node)
			return -ENOMEM;
	}
	if (replay->without_view)
		node->directory->kind = showed_host ? DIRECTORY_HOST : DIRECTORY_PLAIN;
	entry->anchor = node;
	return introduce(replay, node, id);
}

static int replay_baseline(struct replay *replay, struct wire_reader *in)
{
	struct entry *entry;
	int err = get_entry(replay, in, &entry);

	if (err < 0)
		return err;
	if (!entry->baseline)
		entry->baseline = vfs_allocate(replay->vfs, sizeof(struct baseline));

	struct baseline *baseline = entry->baseline;

	if (!baseline)
		return -ENOMEM;
	baseline->mode = wire_get_u32(in);
	baseline->inode = wire_get_u64(in);
	baseline->size = wire_get_u64(in);
	baseline->mtime = get_time(in);
	baseline->ctime = get_time(in);

	const uint8_t withheld = wire_get_u8(in);

	baseline->sealed = withheld > 0;
	baseline->altered = withheld > 1;
	baseline->taken = get_time(in);
	return 0;
}

/* A copy keeps the ctime of its original. */
static time_t time_recorded(const struct node_state *state)
{
	return MAX(state->attr.ctime.tv_sec, state->filled.tv_sec);
}

static struct node_state get_state(const struct replay *replay, struct wire_reader *in)
{
	uint8_t flags = wire_get_u8(in);
	struct node_state state = {
		.source = flags & NODE_IN_SCRATCH ? SOURCE_SCRATCH : SOURCE_HOST,
		.own_mode = flags & NODE_OWN_MODE,
		.own_times = flags & NODE_OWN_TIMES,
		.own_xattrs = flags & NODE_OWN_XATTRS,
		.sealed = flags & NODE_SEALED,
		.removed = flags & NODE_REMOVED,
	};

	state.attr.mode = wire_get_u32(in);
	state.attr.uid = wire_get_u32(in);
	state.attr.gid = wire_get_u32(in);
	state.attr.links = wire_get_u32(in);
	state.link_delta = (int32_t)wire_get_u32(in);
	state.attr.size = wire_get_u64(in);
	state.attr.rdev = wire_get_u64(in);
	state.backing = wire_get_u64(in);
	state.attr.atime = get_time(in);
	state.attr.mtime = get_time(in);
	state.attr.ctime = get_time(in);
	state.filled = get_time(in);
	state.attr.blocks = state.attr.size / 512;
	if (flags & NODE_EXPECTED) {
		state.expected = (struct expectation){replay->offset, time_recorded(&state),
						      state.attr.rdev, flags & NODE_DENSE};
		state.attr.rdev = 0;
	}
	return state;
}

static bool valid_state(struct vfs *vfs, const struct node_state *state, const char *link)
{
	mode_t mode = state->attr.mode;
	bool known_type = S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) ||
			  S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode);

	return known_type && mode <= (S_IFMT | ALLPERMS) && S_ISLNK(mode) == (link[0] != '\0') &&
	       strlen(link) < PATH_MAX && reserve_id(vfs, state->backing) &&
	       (state->backing != 0) == (S_ISREG(mode) && !state->sealed);
}

static int replace_xattrs(struct vfs *vfs, struct node *node, struct wire_reader *in)
{
	size_t size;
	const void *bytes = wire_get_bytes(in, &size);

	vfs_free(vfs, node->xattrs);
	node->xattrs = size > 0 ? blob_create(vfs, bytes, size) : NULL;
	return size > 0 && !node->xattrs ? -ENOMEM : 0;
}

static int set_state(struct node *node, struct node_state state)
{
	if (node->type != (state.attr.mode & S_IFMT) ||
	    (node->state.source == SOURCE_SCRATCH) != (state.source == SOURCE_SCRATCH) ||
	    mount_is_kernel(node->mount))
		return -EBADMSG;
	state.source = node->state.source;
	node->state = state;
	node->expires = 0;
	if (node->directory)
		lookup_keep_visible(node);
	return 0;
}

static void note_unsynced(struct vfs *vfs, const struct node_state *before,
			  struct node_state *state)
{
	if (!vfs->unsynced.since)
		vfs->unsynced.since = time_recorded(state);
	if (!durability_is_expected(vfs, state))
		return;
	if (durability_is_expected(vfs, before)) {
		state->expected.offset = before->expected.offset;
		state->expected.time = before->expected.time;
	} else {
		wire_put_raw(&vfs->unsynced.expected, &state->backing, sizeof(state->backing));
	}
}

static void replay_mark(struct replay *replay)
{
	struct vfs *vfs = replay->vfs;

	vfs->journal.last_mark = replay->offset;
	vfs->unsynced.last_id = vfs->last_id;
	vfs->unsynced.since = 0;
	vfs->unsynced.expected.size = 0;
}

static int replay_node(struct replay *replay, struct wire_reader *in)
{
	uint64_t id = wire_get_u64(in);
	struct node_state state = get_state(replay, in);
	struct timespec birth = get_time(in);
	uint64_t inode = wire_get_u64(in);
	struct entry *origin;
	int err = get_optional_entry(replay, in, &origin);
	const char *link = wire_get_string(in);
	struct node *node = known_node(replay, id);

	if (err < 0)
		return err;
	if (!valid_state(replay->vfs, &state, link) || (origin && S_ISDIR(state.attr.mode)))
		return -EBADMSG;
	if (!node) {
		node = node_create(replay->vfs, state.attr.mode & S_IFMT, link[0] ? link : NULL);
		if (!node)
			return -ENOMEM;
		node->state.source = SOURCE_SCRATCH;
		node->mount = replay->vfs->root->mount;
		node->origin = origin;
		node->birth = birth;
		node->inode = inode;
		err = introduce(replay, node, id);
	}
	note_unsynced(replay->vfs, &node->state, &state);
	if (err == 0)
		err = set_state(node, state);
	return err < 0 ? err : replace_xattrs(replay->vfs, node, in);
}

static int replay_name(struct replay *replay, struct wire_reader *in)
{
	struct entry *entry;
	int err = get_entry(replay, in, &entry);
	uint64_t id = wire_get_u64(in);
	uint8_t flags = wire_get_u8(in);
	struct node *node = known_node(replay, id);
	bool changed = flags & NAME_CHANGED;

	if (err < 0)
		return err;
	if ((id && (!node || !changed)) || id == ROOT_ID || mount_is_kernel(entry->parent->mount))
		return -EBADMSG;
	entry_set(entry, (struct name_state){changed ? node : entry->anchor, changed,
					     flags & NAME_COVERS});
	lookup_keep_visible(entry->parent);
	return 0;
}

int replay_frame(void *self, struct wire_reader *frame)
{
	static int (*const readers[])(struct replay *, struct wire_reader *) = {
		[RECORD_TARGET] = replay_target,     [RECORD_ANCHOR] = replay_anchor,
		[RECORD_BASELINE] = replay_baseline, [RECORD_NODE] = replay_node,
		[RECORD_NAME] = replay_name,
	};
	struct replay *replay = self;
	const size_t size = frame->left;

	if (size == 0)
		replay_mark(replay);
	while (frame->left > 0) {
		uint8_t type = wire_get_u8(frame);

		if (type >= ARRAY_LENGTH(readers) || !readers[type])
			return -EBADMSG;

		int err = readers[type](replay, frame);

		if (err < 0)
			return err;
		if (wire_get_u8(frame) != RECORD_END)
			return -EBADMSG;
	}
	replay->offset += JOURNAL_FRAME_HEADER_BYTES + size;
	return 0;
}

int replay_begin(struct replay *replay, struct vfs *vfs)
{
	*replay = (struct replay){
		.vfs = vfs, .nodes.seed = vfs->seed, .offset = JOURNAL_HEADER_BYTES};
	return id_map_put(&replay->nodes, (struct file_id){.inode = ROOT_ID}, vfs->root);
}

/* With one name for each directory, all that the root leads to is a tree. */
int replay_check(struct replay *replay)
{
	for_each_node(parent, replay->vfs) {
		if (!parent->directory)
			continue;
		for_each_entry(entry, parent->directory) {
			struct node *node =
				entry->changed || !entry->anchor ? entry->node : entry->anchor;

			if (node && node->directory && node->home != entry)
				return -EBADMSG;
			if (node && entry->changed && !node->directory &&
			    node->state.attr.links == 0)
				return -EBADMSG;
		}
	}
	return 0;
}

void replay_end(struct replay *replay)
{
	id_map_free(&replay->nodes);
	free(replay->target);
}
