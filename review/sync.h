/*
 * Brings the host's later edits and commits into a sandbox's layer, in memory. Afterwards each
 * change that could be merged has the host's present version for its base, so it is no conflict any
 * more. `cordon sync` then stores the layer, and `apply --merge` applies it.
 *
 * The work has two stages, because edits put the list of deltas out of date. sync_files.c and
 * sync_git.c first decide, and write only new backing files. sync.c then edits the layer.
 */
#pragma once

#include "review/git_files.h"
#include "review/review.h"

/* A file that the sandbox is to have. Both versions lie in backing files. */
struct sync_put {
	char *path;
	char *renamed_from; /* may be NULL */
	struct merged_file file;
	struct merged_file base;
	struct baseline host; /* if it has a mode: the host's file, from before `base` was read */
	bool has_markers;
};

/* A repository whose snapshot is to be replaced. */
struct sync_repository {
	char *path;
	uint64_t hosts_state;	  /* see sync_git_state() */
	struct text_list merging; /* the git directories in which a merge is left in progress */
	bool joins_stash;
	struct git_files objects;
	struct git_files state; /* on top of a new snapshot; with none, it needs no snapshot */
};

/* Starts zeroed but for the first three. */
struct sync {
	struct review *review;
	bool leaves_markers;
	bool includes_ignored;

	VECTOR(struct sync_put) puts;
	VECTOR(struct sync_repository) repositories;
	struct text_list merges; /* the commits that it made; see undo_merge.h */

	/* For the operator. Paths are labels. */
	struct text_list merged;
	struct text_list marked;
	struct text_list notes;		/* on what was done */
	struct text_list hindrances;	/* on why a file could not be merged */
	struct text_list git_obstacles; /* each a sentence on why a repository stays as it is */
};

#define scoped_sync __attribute__((cleanup(sync_free))) struct sync

/* For a review that has been compared. It is compared again afterwards, and every fate is open. */
int sync_layer(struct sync *sync);
void sync_free(struct sync *sync);

/* Whether this is a conflict that a sync is there to resolve. */
bool sync_concerns(const struct sync *sync, const struct delta *delta);

/* The first stage. These may also change the deltas, for remainder_build(). */
int sync_plan_files(struct sync *sync);
int sync_plan_git(struct sync *sync);

/* Adds a put of these bytes. `base` is what the host had at `path` when they were merged. */
struct file_version;
int sync_add_put(struct sync *sync, const char *path, const struct file_version *file,
		 const struct file_version *base, struct sync_put **out);

/* A hash that changes when the host moves a HEAD, or writes an index, in this repository. */
uint64_t sync_git_state(struct review *review, const char *repository);
