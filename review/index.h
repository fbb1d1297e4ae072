/* Git's index in any of its formats, as libgit2 holds one in memory. */
#pragma once

#include "review/index_file.h"
#include "review/objects.h"

#define scoped_index __attribute__((cleanup(index_release))) git_index *

void index_release(git_index **index);

/*
 * Reads all entries, with their stages and flags, into an index in memory. No file gives an empty
 * one. The shared part of a split index is looked for in `git_dir`. -EBADMSG means that the file is
 * damaged, or in a format that is unknown.
 */
int index_read(struct objects *objects, const struct merged_file *git_dir,
	       const struct merged_file *file, git_index **out);
/* The same for a file that has been read, and that was written at `written`. */
int index_from_file(struct objects *objects, const struct index_file *file, struct timespec written,
		    git_index **out);
/* Adds a file `name` that holds the whole of `index`, in the repository's format. */
int index_render(struct objects *objects, git_index *index, const char *name,
		 struct git_files *out);

/* Whether they differ in nothing but what they cache about the working tree. NULL equals nothing.
 */
bool index_same_entries(git_index *left, git_index *right);
/* The same for two entries, of which NULL is none. */
bool index_same_entry(const git_index_entry *left, const git_index_entry *right);
/* These go by skip-worktree. Any entry may be NULL. */
bool index_entry_is_skipped(const git_index_entry *entry);
bool index_same_but_for_skip(const git_index_entry *left, const git_index_entry *right);
/* Whether it lists just what the commit has, or nothing if `id` is NULL. `index` may be NULL. */
bool index_lists_commit(struct objects *objects, git_index *index, const char *id);
/*
 * Whether `index` marks a path as skip-worktree or assume-unchanged, and `before`, which may be
 * NULL, does not. `git_dir` is the host's.
 */
bool index_overlooks_more(git_index *index, git_index *before, const char *git_dir);
/* As index_same_entries() for two files of the git directory. */
bool index_files_equivalent(struct merged_tree *merged, const struct delta *git_dir,
			    const struct merged_file *left, const struct merged_file *right);
