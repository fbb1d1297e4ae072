/*
 * The layout is stated once. Each carry_ function writes its fields, or else reads them, so the
 * encoder and the decoder cannot disagree.
 */
#include "layer/record.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

/* Ids become inode numbers, which must not wrap. */
#define ID_LIMIT (UINT64_C(1) << 48)

struct codec {
	struct wire_writer *out; /* NULL while reading */
	struct wire_reader *in;
	uint32_t version;
	uint64_t offset; /* of the frame that is read, or of the last mark that was written */
	bool is_newer;	 /* it has a flag that only a later cordon knows */
};

#define CARRY_U8(codec, field)                           \
	((codec)->out ? wire_put_u8((codec)->out, field) \
		      : (void)((field) = wire_get_u8((codec)->in)))
#define CARRY_U32(codec, field)                           \
	((codec)->out ? wire_put_u32((codec)->out, field) \
		      : (void)((field) = wire_get_u32((codec)->in)))
#define CARRY_U64(codec, field)                           \
	((codec)->out ? wire_put_u64((codec)->out, field) \
		      : (void)((field) = wire_get_u64((codec)->in)))

/* The flags of one field, from its lowest bit up. */
#define FLAGS(...) ((bool *const[]){__VA_ARGS__, NULL})

bool baseline_is_same_version(const struct baseline *left, const struct baseline *right)
{
	return (left->mode & S_IFMT) == (right->mode & S_IFMT) && left->inode == right->inode &&
	       left->size == right->size && same_time(left->mtime, right->mtime) &&
	       same_time(left->ctime, right->ctime);
}

time_t state_time(const struct node_state *state)
{
	return MAX(state->attr.ctime.tv_sec, state->filled.tv_sec);
}

/* The field is a byte, or else one of the words that version 2 has added. */
static void carry_flags(struct codec *codec, bool is_word, bool *const flags[])
{
	uint32_t bits = 0;
	size_t count = 0;

	for (; flags[count]; count++)
		bits |= (uint32_t)*flags[count] << count;
	if (!is_word)
		CARRY_U8(codec, bits);
	else if (codec->version > 1)
		CARRY_U32(codec, bits);
	codec->is_newer |= is_word && bits >> count;
	for (size_t i = 0; i < count; i++)
		*flags[i] = bits >> i & 1;
}

/* An empty string stands for NULL. */
static void carry_string(struct codec *codec, const char **text)
{
	if (codec->out)
		wire_put_string(codec->out, *text ? *text : "");
	else if (!*(*text = wire_get_string(codec->in)))
		*text = NULL;
}

static void carry_time(struct codec *codec, struct timespec *time)
{
	CARRY_U64(codec, time->tv_sec);
	CARRY_U32(codec, time->tv_nsec);
	if (!codec->out)
		codec->in->failed |= time->tv_nsec >= 1000000000;
}

static void carry_entry(struct codec *codec, struct record_entry *entry)
{
	CARRY_U64(codec, entry->directory);
	carry_string(codec, &entry->name);
}

static void carry_baseline(struct codec *codec, struct baseline *baseline)
{
	uint8_t withheld = baseline->withheld + baseline->altered;

	CARRY_U32(codec, baseline->mode);
	CARRY_U64(codec, baseline->inode);
	CARRY_U64(codec, baseline->size);
	carry_time(codec, &baseline->mtime);
	carry_time(codec, &baseline->ctime);
	CARRY_U8(codec, withheld);
	baseline->withheld = withheld > 0;
	baseline->altered = withheld > 1;
	carry_time(codec, &baseline->taken);
	carry_flags(codec, true,
		    FLAGS(&baseline->has_digest, &baseline->is_refresh, &baseline->has_markers));
	if (codec->version > 1)
		CARRY_U64(codec, baseline->content);
	for (size_t i = 0; baseline->has_digest && i < sizeof(baseline->digest); i++)
		CARRY_U8(codec, ((uint8_t *)&baseline->digest)[i]);
}

/* A regular file has no use for `rdev`, so that stands for its expected size or its blocks. */
static void carry_state(struct codec *codec, struct node_state *state, bool *is_expected)
{
	struct attributes *attr = &state->attr;
	bool is_in_scratch = state->source == SOURCE_SCRATCH;
	bool is_dense = *is_expected && state->expected.dense;

	if (*is_expected || state->is_frozen)
		attr->rdev = *is_expected ? state->expected.size : attr->blocks;
	carry_flags(codec, false,
		    FLAGS(&is_in_scratch, &state->own_mode, &state->own_times, &state->own_xattrs,
			  &state->withheld, &state->removed, is_expected, &is_dense));
	state->source = is_in_scratch ? SOURCE_SCRATCH : SOURCE_HOST;
	CARRY_U32(codec, attr->mode);
	CARRY_U32(codec, attr->uid);
	CARRY_U32(codec, attr->gid);
	CARRY_U32(codec, attr->links);
	CARRY_U32(codec, state->link_delta);
	CARRY_U64(codec, attr->size);
	CARRY_U64(codec, attr->rdev);
	CARRY_U64(codec, state->backing);
	carry_time(codec, &attr->atime);
	carry_time(codec, &attr->mtime);
	carry_time(codec, &attr->ctime);
	carry_time(codec, &state->filled);
	if (*is_expected)
		state->expected = (struct expectation){codec->offset, state_time(state), attr->rdev,
						       is_dense};
}

static void carry_node(struct codec *codec, struct record_node *node, struct record_entry *origin)
{
	struct node_state *state = &node->state;
	bool is_expected = state_is_expected(state, codec->offset);

	carry_state(codec, state, &is_expected);
	carry_time(codec, &node->birth);
	CARRY_U64(codec, node->inode);
	carry_entry(codec, origin);
	carry_string(codec, &node->link);
	if (codec->out)
		wire_put_bytes(codec->out, node->xattrs, node->xattrs_size);
	else
		node->xattrs = wire_get_bytes(codec->in, &node->xattrs_size);
	carry_flags(codec, true,
		    FLAGS(&state->has_git_snapshot, &state->is_metacopy, &state->is_frozen));
	state->attr.blocks = state->is_frozen ? state->attr.rdev : state->attr.size / S_BLKSIZE;
	if (is_expected || state->is_frozen)
		state->attr.rdev = 0;
}

static void carry_record(struct codec *codec, struct record *record)
{
	CARRY_U8(codec, record->type);
	switch (record->type) {
	case RECORD_TARGET:
		carry_string(codec, &record->target);
		record->target = record->target ? record->target : "";
		break;
	case RECORD_ANCHOR:
		CARRY_U64(codec, record->id);
		carry_entry(codec, &record->entry);
		carry_flags(codec, false, FLAGS(&record->shows_host, &record->holds_changes));
		break;
	case RECORD_BASELINE:
		carry_entry(codec, &record->entry);
		carry_baseline(codec, &record->baseline);
		break;
	case RECORD_NODE:
		CARRY_U64(codec, record->id);
		carry_node(codec, &record->node, &record->entry);
		break;
	case RECORD_NAME:
		carry_entry(codec, &record->entry);
		CARRY_U64(codec, record->id);
		carry_flags(codec, false, FLAGS(&record->name.changed, &record->name.covers));
		break;
	case RECORD_FROZEN:
		for (size_t i = 0; i < sizeof(record->frozen) / sizeof(uint64_t); i++)
			CARRY_U64(codec, ((uint64_t *)&record->frozen)[i]);
		break;
	default:
		codec->is_newer = codec->version > 1 && record->type != RECORD_MARK;
	}
}

void record_encode(const struct record *record, uint64_t last_mark, struct wire_writer *out)
{
	struct record copy = *record;

	carry_record(&(struct codec){.out = out, .version = UINT32_MAX, .offset = last_mark},
		     &copy);
	wire_put_u8(out, RECORD_END);
}

static bool is_valid_entry(struct record_entry entry)
{
	if (!entry.directory || !entry.name)
		return !entry.directory && !entry.name;
	return strlen(entry.name) <= NAME_MAX && !strchr(entry.name, '/') &&
	       strcmp(entry.name, ".") != 0 && strcmp(entry.name, "..") != 0;
}

static bool is_valid_state(const struct node_state *state, const char *link)
{
	mode_t mode = state->attr.mode;
	bool known_type = S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) ||
			  S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode);

	return known_type && mode <= (S_IFMT | ALLPERMS) && S_ISLNK(mode) == (link != NULL) &&
	       (!link || strlen(link) < PATH_MAX) && state->backing < ID_LIMIT &&
	       (S_ISREG(mode) || !state->is_metacopy) && (state->backing || !state->is_frozen) &&
	       (state->backing != 0) == (S_ISREG(mode) && !state->withheld && !state->is_metacopy);
}

static bool is_valid(const struct record *record, uint32_t version)
{
	const uint64_t directory = record->entry.directory;

	switch (record->type) {
	case RECORD_ANCHOR:
		return directory && record->id > directory;
	case RECORD_BASELINE:
		return directory && record->baseline.content < ID_LIMIT;
	case RECORD_NODE:
		return record->id && !(directory && S_ISDIR(record->node.state.attr.mode)) &&
		       is_valid_state(&record->node.state, record->node.link);
	case RECORD_NAME:
		return directory && record->id != ROOT_ID &&
		       (record->id == 0 || record->name.changed);
	case RECORD_FROZEN:
		return version > 1 && record->frozen.id && record->frozen.last_id < ID_LIMIT;
	default:
		return record->type == RECORD_TARGET;
	}
}

int record_decode(struct wire_reader *frame, uint32_t version, uint64_t offset, struct record *out)
{
	struct codec codec = {.in = frame, .version = version, .offset = offset};

	memset(out, 0, sizeof(*out));
	carry_record(&codec, out);
	if (codec.is_newer)
		return -EPROTONOSUPPORT;
	if (out->id >= ID_LIMIT || !is_valid_entry(out->entry) || !is_valid(out, version))
		return -EBADMSG;
	return wire_get_u8(frame) == RECORD_END ? 0 : -EBADMSG;
}
