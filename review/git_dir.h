/*
 * The files in a git directory, as the guest or the host has them. `merged` is NULL where there is
 * no sandbox to review; the directory is then the host's.
 */
#pragma once

#include "review/merged.h"

/* It borrows the path. */
struct merged_file git_dir_on_host(const char *path);

/* As merged_below() and merged_read(). A withheld file from another place has no content. */
int git_dir_find(struct merged_tree *merged, const struct merged_file *directory, const char *name,
		 struct merged_file *out);
ssize_t git_dir_read_file(struct merged_tree *merged, const struct merged_file *file, size_t limit,
			  char **out);
/* As merged_list(), sorted. */
int git_dir_list(struct merged_tree *merged, const struct merged_file *directory,
		 struct text_list *names);
/* Finds and reads at once. -ENOENT if there is no such name. */
ssize_t git_dir_read(struct merged_tree *merged, const struct merged_file *directory,
		     const char *name, size_t limit, char **out);
