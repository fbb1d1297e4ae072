/* Where an entry of a layer goes. Every link is followed as if the tree being made were `/`. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

/* Splits a path into its names. Returns false if one of them is `..`, or if it is too long. */
bool entry_path_split(const char *path, struct text_list *names);

/* Opens the directory that holds the last name. */
int entry_path_find(struct host_fd root, const struct text_list *names, struct host_fd *out);
/* As entry_path_find(), but it follows no link at all. */
int entry_path_find_directly(struct host_fd root, const struct text_list *names,
			     struct host_fd *out);
/* As entry_path_find(), but it makes what is missing on the way, and adds the number of those to
 * `made`. */
int entry_path_make(struct host_fd root, const struct text_list *names, size_t *made,
		    struct host_fd *out);
