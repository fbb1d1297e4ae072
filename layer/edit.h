/* Changes a stored layer in memory; layer_save() then stores it. */
#pragma once

#include "layer/tree.h"

/* The entry's anchor, which is made if there is none. */
struct layer_node *layer_add_anchor(struct layer *layer, struct layer_entry *entry);
/* The entry at an absolute path of the host other than `/`, with the anchors that lead to it. */
struct layer_entry *layer_add_path(struct layer *layer, const char *path);
/* A new file of the user's, with no name. A regular one needs content, or must be withheld. */
struct layer_node *layer_add_node(struct layer *layer, mode_t mode, const char *link);
/* Gives a new regular file a backing file, with `size` bytes of `source`. Nothing is synced. */
int layer_add_content(struct layer *layer, struct layer_node *node, struct host_fd source,
		      uint64_t size, struct timespec mtime);

/* These make a backing file that no node has yet, such as for a base. */
int layer_add_copy(struct layer *layer, struct host_fd source, uint64_t size, uint64_t *number);
int layer_add_bytes(struct layer *layer, const void *bytes, size_t size, uint64_t *number);

/* Removes the backing files that edits have made. The tree is then good only for closing. */
void layer_abandon_edits(struct layer *layer);

/* Makes the entry a change that leads to `node`, or that deletes the name if that is NULL. */
void layer_change_name(struct layer_entry *entry, struct layer_node *node, bool covers);
/* Makes the entry show what is below again. */
void layer_restore_name(struct layer_entry *entry);

/* Drops the changes to an anchor's own mode, times and attributes. */
void layer_forget_state(struct layer_node *anchor);
/*
 * Drops every change and baseline at and below an anchor, but not in the view's own directories.
 * A directory of the host that was moved away from there keeps only what the guest put in it.
 * A Git snapshot stays where `keeps_git_snapshot` is set.
 */
void layer_forget(struct layer_node *anchor);
void layer_forget_entry(struct layer_entry *entry);
