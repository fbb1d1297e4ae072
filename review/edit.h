/*
 * Edits the project's part of a sandbox's layer, in memory and by absolute path. Nothing is stored,
 * and the list of deltas is out of date afterwards. No directory on the way may be a moved one, so
 * remainder_build() comes first.
 */
#pragma once

#include "review/git_files.h"
#include "review/review.h"

/*
 * Gives the sandbox a copy of `file` at `path`, as a change made from `base`. Either may be
 * nothing, which for `file` deletes the name; `file` may also be an empty directory. With a NULL
 * `base`, the base is what the host has there now.
 */
int edit_put(struct review *review, const char *path, const struct merged_file *file,
	     const struct merged_file *base);

/* Puts files that cordon has made in a git directory, each made from what the host has now. */
int edit_put_git_files(struct review *review, const char *repository,
		       const struct git_files *files);

/* Changes only the base of what the sandbox has at `path`, if that is a change. */
int edit_set_base(struct review *review, const char *path, const struct merged_file *base);

/* The layer's entry at `path`, or NULL if it has none. */
struct layer_entry *edit_find(struct review *review, const char *path);

/* Drops the snapshot of a repository and its linked worktrees; see layer/git_state.h. */
void edit_drop_git_snapshot(struct review *review, const char *git_dir);

/* Takes that snapshot anew, as the host has things now. */
int edit_take_git_snapshot(struct review *review, const char *git_dir);
