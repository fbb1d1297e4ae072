/* Git's index, in any of its formats. */
#pragma once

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
/* Adds a file `name` that holds the whole of `index`, in the repository's format. */
int index_render(struct objects *objects, git_index *index, const char *name,
		 struct git_files *out);
