/* Git LFS keeps a file's content under lfs/objects in the git directory, and commits a pointer. */
#pragma once

#include "review/objects.h"

enum {
	LFS_LARGEST_POINTER = 1024
};

/* Whether git-lfs may take this content for a pointer. `out` is the SHA-256 of what it stands for.
 */
bool lfs_parse_pointer(const char *text, struct full_id *out);
/* Adds the pointer that git-lfs would write. */
void lfs_print_pointer(const struct full_id *digest, uint64_t size, struct wire_writer *out);
/* Relative to the git directory. The caller frees it. */
char *lfs_object_name(const struct full_id *digest);

/* Whether `entry`, which may be NULL, is a pointer to the content of `file`. */
bool lfs_stands_for(struct objects *objects, const git_index_entry *entry,
		    const struct merged_file *file);

/* -EBADMSG unless the guest's file has the content that its name says. */
int lfs_verify(struct merged_tree *merged, const struct delta *delta);

/*
 * Whether it is one of the hooks that `git lfs` installs by itself wherever it runs. They stay
 * behind, and the host's own `git lfs` installs them there.
 */
bool lfs_is_stock_hook(struct merged_tree *merged, const struct delta *delta);
