/* The tree's changes as journal records, and back. Callers hold `vfs.changes`. */
#pragma once

#include "vfs/tree.h"

/* Each of these adds to the journal's pending frame. Nodes that they mention must have ids. */
void record_target(struct journal *journal, const char *path);
void record_anchor(struct journal *journal, struct node *directory);
void record_baseline(struct journal *journal, struct entry *entry);
void record_node(struct journal *journal, struct node *node, const struct node_state *state,
		 const struct blob *xattrs);

void record_name(struct journal *journal, struct entry *entry, struct name_state state);

/* Syncs what the tree depends on, and writes all of it. No session may be running. */
int records_snapshot(void *self, struct journal *journal);

struct replay {
	struct vfs *vfs;
	struct id_map nodes; /* by id */
	char *target;	     /* the project that the layer belongs to */
	uint64_t offset;     /* of the frame that is being read, or is next */
	bool without_view;   /* only the records tell which directories are the host's */
};

int replay_begin(struct replay *replay, struct vfs *vfs);
journal_frame_reader replay_frame;
/* Returns -EBADMSG unless the records have made a tree. */
int replay_check(struct replay *replay);
void replay_end(struct replay *replay);

enum record_type {
	RECORD_TARGET = 1,
	RECORD_ANCHOR,
	RECORD_BASELINE,
	RECORD_NODE,
	RECORD_NAME,
};

enum {
	RECORD_END = 0xff, /* closes each record, so that no frame ends in a zero */

	NODE_IN_SCRATCH = 1,
	NODE_OWN_MODE = 2,
	NODE_OWN_TIMES = 4,
	NODE_OWN_XATTRS = 8,
	NODE_SEALED = 16,
	NODE_REMOVED = 32,
	NODE_EXPECTED = 64,
	NODE_DENSE = 128,

	NAME_CHANGED = 1,
	NAME_COVERS = 2,
};
