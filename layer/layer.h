/*
 * A scratch layer outside a run: the tree that its journal describes, with no view and with nothing
 * asked of the host. An anchor's kind tells whether the guest saw the host's directory there.
 * For one thread.
 */
#pragma once

#include "vfs/tree.h"

struct layer {
	struct vfs vfs;
	struct mount mount;
	char *target;	   /* NULL if no run has begun */
	bool is_recovered; /* it lacks changes that the journal has, because a power cut lost them
			    */
};

#define scoped_layer __attribute__((cleanup(layer_close))) struct layer *

/*
 * Reads the layer in a sandbox's directory, and changes nothing there, so the sandbox may be
 * running. -EPROTONOSUPPORT means a newer format, and -EBADMSG damage.
 */
int layer_open(struct host_fd sandbox, struct layer **out);
void layer_close(struct layer **slot);

/*
 * Stores a file beside the journal, so that a power cut cannot damage the sandbox. Its name starts
 * with "info", and it is never empty. In a new sandbox nothing is synced until a guest syncs.
 */
int layer_store_file(struct host_fd sandbox, const char *name, const void *data, size_t size);

/* These return NULL where the journal says nothing. `directory` may be NULL. */
struct entry *layer_entry(struct layer *layer, struct node *directory, const char *name);
/* The anchor of the host's directory at an absolute path, wherever the guest has moved it. */
struct node *layer_directory(struct layer *layer, const char *path);

/* The host's path of an entry, which the caller frees; NULL in a directory that a guest made. */
char *layer_host_path(const struct entry *entry);

/* Whether the guest has given this anchor another name. */
bool layer_is_moved(const struct node *anchor);

/* The rest edit the tree in memory. They end the program if memory runs out. */
struct entry *layer_add_entry(struct layer *layer, struct node *directory, const char *name);
struct node *layer_add_anchor(struct layer *layer, struct entry *entry);
/* The entry at an absolute path of the host other than `/`, with the anchors that lead to it. */
struct entry *layer_add_path(struct layer *layer, const char *path);
struct node *layer_add_node(struct layer *layer, mode_t mode, const char *link);

/*
 * Drops every change and baseline at and below an anchor, but not in the view's own directories.
 * A directory of the host that was moved away from there keeps only what the guest put in it.
 */
void layer_forget(struct node *anchor);
void layer_forget_entry(struct entry *entry);

/* Puts the sandbox on the disk as it is, with all the data that its journal depends on. */
int layer_sync(struct layer *layer);

/*
 * Replaces the journal in `directory`, atomically, with the tree. Nodes and entries that nothing
 * leads to are freed.
 */
int layer_save(struct layer *layer, struct host_fd directory);

/* Removes the backing files that the tree does not use. The sandbox must be locked. */
int layer_tidy(struct layer *layer);
