/*
 * The records that a journal holds, as plain structs, with their one encoder and their one decoder.
 * docs/scratch-format.md has the layout of the bytes.
 *
 * A node stands for a file, and an entry for a name in a directory. An anchor is a node for a
 * directory that is not the layer's own, but that records need to refer to.
 */
#pragma once

#include <sys/stat.h>

#include "base/sha256.h"
#include "base/stat.h"
#include "base/wire.h"

enum {
	ROOT_ID = 1,
	/* A larger base is kept only where that takes no copy. Otherwise its digest stands for it.
	 */
	MOST_BASE_BYTES = 16 << 20,
	RECORD_END = 0xff, /* closes each record, so that no frame ends in a zero */
};

/* Inode numbers of the layer's own files start here: above any disk's, and exact in a double. */
#define FIRST_SCRATCH_INODE (UINT64_C(1) << 52)

struct attributes {
	mode_t mode;
	uid_t uid;
	gid_t gid;
	uint32_t links;
	uint64_t size;
	uint64_t blocks;
	dev_t rdev;
	struct timespec atime;
	struct timespec mtime;
	struct timespec ctime;
};

enum node_source {
	SOURCE_HOST,
	SOURCE_SYNTHETIC, /* made up for a run, like /dev; stored as if it were the host's */
	SOURCE_SCRATCH,
};

/* What a backing file holds, unless a power cut has lost it; see recovery.h. */
struct expectation {
	uint64_t offset; /* in the journal, of the frame that first needs the data; 0 if none */
	time_t time;	 /* when that frame was written */
	uint64_t size;	 /* the file is at least this long */
	bool dense;	 /* and has no hole up to there */
};

/* The part of a node that a change replaces. */
struct node_state {
	/* Of a file with a backing file, that holds the true size, blocks, atime and mtime. */
	struct attributes attr;
	enum node_source source;
	int32_t link_delta; /* links made and removed on top of the host's count */
	uint64_t backing;   /* the number of its backing file, or 0 */
	/*
	 * The backing file's ctime when it was filled; while that stands, `attr.ctime` is shown. Of
	 * a metacopy, the ctime of the host's file; while that stands, all of `attr`'s times are.
	 */
	struct timespec filled;
	struct expectation expected;
	bool own_mode;	 /* guests have changed its mode or its owner */
	bool own_times;	 /* guests have changed its times */
	bool own_xattrs; /* guests have changed its extended attributes */
	bool withheld;	 /* its content is not for guests */
	bool removed;
	bool is_metacopy;      /* its content is still that of the host's file at its origin */
	bool is_frozen;	       /* its backing file is shared, and must never change */
	bool has_git_snapshot; /* of a git directory; see git_state.h */
};

/*
 * The host's file that a change was made from. Its content is the change's base. Without `content`
 * or a digest, only the identity and the times tell whether the host still has that.
 */
struct baseline {
	mode_t mode; /* in a record, 0 takes the baseline away */
	uint64_t inode;
	uint64_t size;
	struct timespec mtime;
	struct timespec ctime;
	struct timespec taken; /* when this was noted */
	/* A backing file, or 0. The copy of the file may share it until a guest writes to that. */
	uint64_t content;
	struct sha256 digest;
	bool has_digest;
	bool is_shared; /* for the supervisor's own use; not stored */
	bool withheld;
	bool altered;	  /* withheld, but guests had a copy without its secrets */
	bool has_markers; /* a sync has left conflict markers in the changed file */
	bool is_refresh;  /* the file is Git's index, and the change only renews its cached times */
};

enum record_type {
	RECORD_MARK, /* stands for an empty frame, and has no bytes of its own */
	RECORD_TARGET,
	RECORD_ANCHOR,
	RECORD_BASELINE,
	RECORD_NODE,
	RECORD_NAME,
	RECORD_FROZEN,
};

struct record_entry {
	uint64_t directory; /* its id, or 0 for no entry */
	const char *name;   /* then NULL */
};

struct record_node {
	struct node_state state;
	struct timespec birth;
	uint64_t inode;
	const char *link; /* NULL unless it is a symbolic link */
	const void *xattrs;
	size_t xattrs_size;
};

struct record_name {
	bool changed; /* otherwise the entry shows what is below again */
	bool covers;  /* there was something below */
};

/* The frozen layer below a journal. Every field is stored as a u64, in this order. */
struct frozen_layer {
	uint64_t id;	  /* 0 for none */
	uint64_t last_id; /* no node or backing file in it has a higher number */
	uint64_t bytes;	  /* that the backing files of its nodes take on the disk */
	/* The rest is 0 if the journal has all the records, and takes only content from there. */
	uint64_t slots;		 /* of its index */
	uint64_t indexed_inodes; /* the layer's own nodes in the index */
	uint64_t indexed_bytes;	 /* the part of `bytes` that is theirs */
	uint64_t live_records;	 /* how many the journal began with */
	uint64_t changes_target; /* 1 if there is a change in the project */
};

/* It borrows its strings and bytes: after decoding, from the frame. */
struct record {
	enum record_type type;
	uint64_t id;		   /* of the anchor, the node, or what the name leads to */
	struct record_entry entry; /* for a node, the host's file that it is a copy of */
	union {
		const char *target; /* the project, or empty */
		struct {	    /* of an anchor */
			bool shows_host;
			bool holds_changes; /* only an index says so */
		};
		struct frozen_layer frozen;
		struct baseline baseline;
		struct record_node node;
		struct record_name name;
	};
};

static inline bool state_has_hosts_content(struct node_state state)
{
	return state.source == SOURCE_HOST || state.is_metacopy;
}

/* Whether guests can write to its backing file, and so their descriptions of it have tags. */
static inline bool state_has_own_content(struct node_state state)
{
	return state.backing && !state.is_frozen;
}

/* Whether a copy, whose backing file has this ctime, is known to be as it was filled. */
static inline bool state_is_as_filled(const struct node_state *state, struct timespec ctime)
{
	/* A frozen file's ctime changes whenever another layer links to it. */
	return state->is_frozen ? state->filled.tv_sec != 0 : same_time(ctime, state->filled);
}

/* A mark ends the expectations before it. `last_mark` is its offset in the journal. */
static inline bool state_is_expected(const struct node_state *state, uint64_t last_mark)
{
	return state->backing && state->expected.offset > last_mark;
}

/* Whether both are of one file, to which nothing at all has happened in between. */
bool baseline_is_same_version(const struct baseline *left, const struct baseline *right);

/* About when a record with this state was written. A copy keeps the ctime of its original. */
time_t state_time(const struct node_state *state);

void record_encode(const struct record *record, uint64_t last_mark, struct wire_writer *out);

/*
 * Reads the next record of the frame at `offset`, in a journal of this version. Returns -EBADMSG
 * for one that no journal may hold, and -EPROTONOSUPPORT for one of a later cordon's. Whether it
 * fits the records before it is for the caller to check.
 */
int record_decode(struct wire_reader *frame, uint32_t version, uint64_t offset, struct record *out);
