/*
 * The one way in which the tree changes. A change is described, written to the journal as one
 * frame, and only then made in memory, so it happens whole or not at all. Caches that are kept
 * outside the tree are invalidated where it is applied.
 */
#pragma once

#include "vfs/tree/tree.h"

struct node_change {
	struct node *node;
	struct node_state state;
	bool replaces_xattrs;
	struct blob *xattrs; /* owned until it is applied */
};

struct name_change {
	struct entry *entry;
	struct node *node;
	bool restores;
};

/* A rename is the largest: two directories, two files and two names. */
struct change {
	struct timespec now;
	struct node_change nodes[4];
	size_t node_count;
	struct name_change names[2];
	size_t name_count;
	bool made_orphan;
	pid_t writer; /* the process that changes the names, or 0 if it is no guest's doing */
	bool copies_content; /* it is a copy-up, and the copy has the host's content */
};

struct change change_begin(void);
void change_end(struct change *change);

/* No other change runs until the end of the block, so what is checked inside it still holds. */
#define scoped_change(name) __attribute__((cleanup(change_end))) struct change name = change_begin()

/* The node's state, to be edited. Of a host file, only the link count may change. */
struct node_state *change_state(struct change *change, struct node *node);
/* As change_state(), and advances the ctime. */
struct node_state *change_touch(struct change *change, struct node *node);
/* Takes `xattrs`, which may be NULL. */
void change_xattrs(struct change *change, struct node *node, struct blob *xattrs);
void change_links(struct change *change, struct node *node, int delta);
/* Points the entry at `node`, or at nothing. Its directory's times are the caller's business. */
void change_name(struct change *change, struct entry *entry, struct node *node);
/* Makes a changed entry show what is below again. */
void change_restore(struct change *change, struct entry *entry);

/* Advances a directory's times, and its link count by the subdirectories that it gains. */
void change_directory(struct change *change, struct node *directory, int subdirectories);
int change_commit(struct change *change);

/*
 * Commits the change that gives a metacopy a backing file, which has this `mtime`. `original` is
 * the host's file if all of that was copied, and else NULL.
 */
int change_complete_metacopy(struct change *change, struct node *node, const struct statx *original,
			     struct timespec mtime);

/* Gives ids to the directories that guests are in, so that a reload knows them wherever they are.
 */
void change_anchor_pinned(void);

/* Makes a further host name of a file that has been copied up lead to the copy for good. */
void change_adopt_link(struct entry *entry, struct node *node);

/* A guest is about to cut the file, or make a hole, at `length`. Not under `vfs.changes`. */
void change_note_truncation(struct node *node, uint64_t length);
