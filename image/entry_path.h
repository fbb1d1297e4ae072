/* Where an entry of a layer goes. Every link is followed as if the tree being made were `/`. */
#pragma once

#include "base/fd.h"
#include "base/text.h"

/* Splits a path into its names. Returns false if one of them is `..`, or if it is too long. */
bool place_split(const char *path, struct text_list *names);

/* These open the directory that holds the last name. The first follows no link at all. */
int place_find_directly(struct host_fd root, const struct text_list *names, struct host_fd *out);
int place_find(struct host_fd root, const struct text_list *names, struct host_fd *out);
/* It makes what is missing on the way, and adds the number of those to `made`. */
int place_make(struct host_fd root, const struct text_list *names, size_t *made,
	       struct host_fd *out);
