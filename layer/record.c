#include "layer/record.h"
#include "base/stat.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

/* Ids become inode numbers, which must not wrap. */
#define ID_LIMIT (UINT64_C(1) << 48)

enum {
	NODE_IN_SCRATCH = 1,
	NODE_OWN_MODE = 2,
	NODE_OWN_TIMES = 4,
	NODE_OWN_XATTRS = 8,
	NODE_WITHHELD = 16,
	NODE_REMOVED = 32,
	NODE_EXPECTED = 64,
	NODE_DENSE = 128,

	/* Version 2 adds a word of flags to a node and to a baseline. */
	NODE_GIT_SNAPSHOT = 1,
	NODE_METACOPY = 2,
	NODE_FROZEN = 4,
	KNOWN_NODE_FLAGS = 7,

	ANCHOR_SHOWS_HOST = 1,
	ANCHOR_HOLDS_CHANGES = 2,

	BASELINE_DIGEST = 1,
	BASELINE_REFRESH = 2,
	BASELINE_MARKERS = 4,
	KNOWN_BASELINE_FLAGS = 7,

	NAME_CHANGED = 1,
	NAME_COVERS = 2,

	FROZEN_FIELDS = sizeof(struct frozen_layer) / sizeof(uint64_t),
};

bool baseline_is_same_version(const struct baseline *left, const struct baseline *right)
{
	return (left->mode & S_IFMT) == (right->mode & S_IFMT) && left->inode == right->inode &&
	       left->size == right->size && same_time(left->mtime, right->mtime) &&
	       same_time(left->ctime, right->ctime);
}

bool state_needs_record(const struct node_state *state)
{
	if (!S_ISDIR(state->attr.mode))
		return state->source == SOURCE_SCRATCH && state->attr.links > 0;
	return state->source == SOURCE_SCRATCH || state->own_mode || state->own_times ||
	       state->own_xattrs || state->removed || state->has_git_snapshot;
}

time_t state_time(const struct node_state *state)
{
	return MAX(state->attr.ctime.tv_sec, state->filled.tv_sec);
}

static void put_time(struct wire_writer *out, struct timespec time)
{
	wire_put_u64(out, (uint64_t)time.tv_sec);
	wire_put_u32(out, (uint32_t)time.tv_nsec);
}

static void put_entry(struct wire_writer *out, struct record_entry entry)
{
	wire_put_u64(out, entry.directory);
	wire_put_string(out, entry.directory ? entry.name : "");
}

static void put_baseline(struct wire_writer *out, const struct baseline *baseline)
{
	wire_put_u32(out, baseline->mode);
	wire_put_u64(out, baseline->inode);
	wire_put_u64(out, baseline->size);
	put_time(out, baseline->mtime);
	put_time(out, baseline->ctime);
	wire_put_u8(out, baseline->withheld + baseline->altered);
	put_time(out, baseline->taken);
	wire_put_u32(out, (baseline->has_digest ? BASELINE_DIGEST : 0) |
				  (baseline->is_refresh ? BASELINE_REFRESH : 0) |
				  (baseline->has_markers ? BASELINE_MARKERS : 0));
	wire_put_u64(out, baseline->content);
	if (baseline->has_digest)
		wire_put_raw(out, &baseline->digest, sizeof(baseline->digest));
}

static void put_state(struct wire_writer *out, const struct node_state *state, bool is_expected)
{
	wire_put_u8(out, (state->source == SOURCE_SCRATCH ? NODE_IN_SCRATCH : 0) |
				 (state->own_mode ? NODE_OWN_MODE : 0) |
				 (state->own_times ? NODE_OWN_TIMES : 0) |
				 (state->own_xattrs ? NODE_OWN_XATTRS : 0) |
				 (state->withheld ? NODE_WITHHELD : 0) |
				 (state->removed ? NODE_REMOVED : 0) |
				 (is_expected ? NODE_EXPECTED : 0) |
				 (is_expected && state->expected.dense ? NODE_DENSE : 0));
	wire_put_u32(out, state->attr.mode);
	wire_put_u32(out, state->attr.uid);
	wire_put_u32(out, state->attr.gid);
	wire_put_u32(out, state->attr.links);
	wire_put_u32(out, (uint32_t)state->link_delta);
	wire_put_u64(out, state->attr.size);
	wire_put_u64(out, is_expected	     ? state->expected.size
			  : state->is_frozen ? state->attr.blocks
					     : state->attr.rdev);
	wire_put_u64(out, state->backing);
	put_time(out, state->attr.atime);
	put_time(out, state->attr.mtime);
	put_time(out, state->attr.ctime);
	put_time(out, state->filled);
}

void record_encode(const struct record *record, uint64_t last_mark, struct wire_writer *out)
{
	const struct record_node *node = &record->node;

	wire_put_u8(out, (uint8_t)record->type);
	switch (record->type) {
	case RECORD_TARGET:
		wire_put_string(out, record->target);
		break;
	case RECORD_ANCHOR:
		wire_put_u64(out, record->id);
		put_entry(out, record->entry);
		wire_put_u8(out, (record->shows_host ? ANCHOR_SHOWS_HOST : 0) |
					 (record->holds_changes ? ANCHOR_HOLDS_CHANGES : 0));
		break;
	case RECORD_FROZEN:
		for (size_t i = 0; i < FROZEN_FIELDS; i++)
			wire_put_u64(out, ((const uint64_t *)&record->frozen)[i]);
		break;
	case RECORD_BASELINE:
		put_entry(out, record->entry);
		put_baseline(out, &record->baseline);
		break;
	case RECORD_NODE:
		wire_put_u64(out, record->id);
		put_state(out, &node->state, state_is_expected(&node->state, last_mark));
		put_time(out, node->birth);
		wire_put_u64(out, node->inode);
		put_entry(out, record->entry);
		wire_put_string(out, node->link ? node->link : "");
		wire_put_bytes(out, node->xattrs, node->xattrs_size);
		wire_put_u32(out, (node->state.has_git_snapshot ? NODE_GIT_SNAPSHOT : 0) |
					  (node->state.is_metacopy ? NODE_METACOPY : 0) |
					  (node->state.is_frozen ? NODE_FROZEN : 0));
		break;
	default:
		put_entry(out, record->entry);
		wire_put_u64(out, record->id);
		wire_put_u8(out, (record->name.changed ? NAME_CHANGED : 0) |
					 (record->name.covers ? NAME_COVERS : 0));
	}
	wire_put_u8(out, RECORD_END);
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

static struct record_entry get_entry(struct wire_reader *in)
{
	struct record_entry entry;

	entry.directory = wire_get_u64(in);
	entry.name = wire_get_string(in);
	in->failed |= entry.directory ? !valid_name(entry.name) : entry.name[0] != '\0';
	return entry;
}

static void get_baseline(struct wire_reader *in, struct baseline *baseline)
{
	baseline->mode = wire_get_u32(in);
	baseline->inode = wire_get_u64(in);
	baseline->size = wire_get_u64(in);
	baseline->mtime = get_time(in);
	baseline->ctime = get_time(in);

	const uint8_t withheld = wire_get_u8(in);

	baseline->withheld = withheld > 0;
	baseline->altered = withheld > 1;
	baseline->taken = get_time(in);
}

static struct node_state get_state(struct wire_reader *in, uint64_t offset)
{
	uint8_t flags = wire_get_u8(in);
	struct node_state state = {
		.source = flags & NODE_IN_SCRATCH ? SOURCE_SCRATCH : SOURCE_HOST,
		.own_mode = flags & NODE_OWN_MODE,
		.own_times = flags & NODE_OWN_TIMES,
		.own_xattrs = flags & NODE_OWN_XATTRS,
		.withheld = flags & NODE_WITHHELD,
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
		state.expected = (struct expectation){offset, state_time(&state), state.attr.rdev,
						      flags & NODE_DENSE};
		state.attr.rdev = 0;
	}
	return state;
}

static bool valid_state(const struct node_state *state, const char *link)
{
	mode_t mode = state->attr.mode;
	bool known_type = S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) ||
			  S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode);

	return known_type && mode <= (S_IFMT | ALLPERMS) && S_ISLNK(mode) == (link != NULL) &&
	       (!link || strlen(link) < PATH_MAX) && state->backing < ID_LIMIT &&
	       (S_ISREG(mode) || !state->is_metacopy) && (state->backing || !state->is_frozen) &&
	       (state->backing != 0) == (S_ISREG(mode) && !state->withheld && !state->is_metacopy);
}

static bool get_node(struct wire_reader *in, uint64_t offset, struct record *out)
{
	struct record_node *node = &out->node;

	out->id = wire_get_u64(in);
	node->state = get_state(in, offset);
	node->birth = get_time(in);
	node->inode = wire_get_u64(in);
	out->entry = get_entry(in);

	const char *link = wire_get_string(in);

	node->link = link[0] ? link : NULL;
	node->xattrs = wire_get_bytes(in, &node->xattrs_size);
	return out->id != 0 && !(out->entry.directory && S_ISDIR(node->state.attr.mode));
}

static bool get_name(struct wire_reader *in, struct record *out)
{
	out->entry = get_entry(in);
	out->id = wire_get_u64(in);

	const uint8_t flags = wire_get_u8(in);

	out->name = (struct record_name){flags & NAME_CHANGED, flags & NAME_COVERS};
	return out->entry.directory && out->id != ROOT_ID && (out->id == 0 || out->name.changed);
}

/* Returns whether they are valid. */
static bool get_fields(struct wire_reader *in, uint64_t offset, struct record *out)
{
	switch (out->type) {
	case RECORD_TARGET:
		out->target = wire_get_string(in);
		return true;
	case RECORD_ANCHOR:
		out->id = wire_get_u64(in);
		out->entry = get_entry(in);

		const uint8_t flags = wire_get_u8(in);

		out->shows_host = flags & ANCHOR_SHOWS_HOST;
		out->holds_changes = flags & ANCHOR_HOLDS_CHANGES;
		return out->entry.directory && out->id > out->entry.directory;
	case RECORD_FROZEN:
		for (size_t i = 0; i < FROZEN_FIELDS; i++)
			((uint64_t *)&out->frozen)[i] = wire_get_u64(in);
		return out->frozen.id != 0 && out->frozen.last_id < ID_LIMIT;
	case RECORD_BASELINE:
		out->entry = get_entry(in);
		get_baseline(in, &out->baseline);
		return out->entry.directory;
	case RECORD_NODE:
		return get_node(in, offset, out);
	case RECORD_NAME:
		return get_name(in, out);
	default:
		return false;
	}
}

/* Returns false if they have a flag that only a later cordon knows. */
static bool get_fields_of_version_2(struct wire_reader *in, struct record *out)
{
	if (out->type != RECORD_NODE && out->type != RECORD_BASELINE)
		return true;

	const uint32_t flags = wire_get_u32(in);
	struct baseline *baseline = &out->baseline;

	if (out->type == RECORD_NODE) {
		struct node_state *state = &out->node.state;

		state->has_git_snapshot = flags & NODE_GIT_SNAPSHOT;
		state->is_metacopy = flags & NODE_METACOPY;
		state->is_frozen = flags & NODE_FROZEN;
		if (state->is_frozen) {
			state->attr.blocks = state->attr.rdev;
			state->attr.rdev = 0;
		}
		return flags <= KNOWN_NODE_FLAGS;
	}
	baseline->is_refresh = flags & BASELINE_REFRESH;
	baseline->has_markers = flags & BASELINE_MARKERS;
	baseline->content = wire_get_u64(in);
	in->failed |= baseline->content >= ID_LIMIT;

	const void *digest =
		flags & BASELINE_DIGEST ? wire_get_raw(in, sizeof(baseline->digest)) : NULL;

	baseline->has_digest = digest != NULL;
	if (digest)
		memcpy(&baseline->digest, digest, sizeof(baseline->digest));
	return flags <= KNOWN_BASELINE_FLAGS;
}

int record_decode(struct wire_reader *frame, uint32_t version, uint64_t offset, struct record *out)
{
	memset(out, 0, sizeof(*out));
	out->type = wire_get_u8(frame);
	if (version > 1 && out->type >= RECORD_TYPES)
		return -EPROTONOSUPPORT;
	if ((version == 1 && out->type == RECORD_FROZEN) || !get_fields(frame, offset, out) ||
	    out->id >= ID_LIMIT)
		return -EBADMSG;
	if (version > 1 && !get_fields_of_version_2(frame, out))
		return -EPROTONOSUPPORT;
	if (out->type == RECORD_NODE && !valid_state(&out->node.state, out->node.link))
		return -EBADMSG;
	return wire_get_u8(frame) == RECORD_END ? 0 : -EBADMSG;
}
