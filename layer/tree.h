/*
 * A stored layer in memory: the tree that its journal describes, with no view and with nothing
 * asked of the host. For one thread. Nodes and entries last until the layer is closed.
 */
#pragma once

#include "layer/frozen.h"
#include "layer/scratch.h"

/* A file of the layer's own, or an anchor: a directory from below that the journal refers to. */
struct layer_node {
	uint64_t id;
	mode_t type; /* S_IFMT bits */
	struct node_state state;
	struct timespec birth;
	uint64_t inode;
	char *link;
	uint8_t *xattrs;
	size_t xattrs_size;
	uint32_t names;		    /* changed entries that lead to it */
	uint32_t unseen_names;	    /* those of the host's file that the journal lacked */
	bool has_only_unseen;	    /* the journal had none of its names */
	struct layer_entry *origin; /* the name it has below, if it came from there */
	struct layer_entry *home;   /* the name that it was given last */

	bool is_directory;
	bool shows_host;	 /* an anchor at which the guest saw the host's directory */
	bool keeps_git_snapshot; /* for layer_forget() */
	bool holds_changes;	 /* there is a change at or below this directory */
	struct layer_entry *entries;

	bool is_reachable; /* as layer_mark_reachable() last found */
	struct layer_node *next;
};

/* A name in a directory. */
struct layer_entry {
	struct layer_node *parent;
	struct layer_node *node;   /* if it is changed, what it leads to; NULL if it is deleted */
	struct layer_node *anchor; /* the directory that has this entry as its origin */
	struct baseline *baseline; /* owned */
	bool changed;
	bool covers; /* when it was changed, there was something below */
	struct layer_entry *next;
	struct layer_entry *same_hash;
	char name[];
};

struct layer {
	struct layer_node *root;
	char *target;	   /* NULL if no run has begun */
	bool is_recovered; /* it lacks changes that the journal has, because a power cut lost them
			    */
	bool is_outdated;  /* its journal is of an earlier version */
	struct scratch scratch; /* none if no run has begun */
	uint64_t last_id;	/* of nodes and backing files alike */
	uint64_t seed;		/* random, for hashes of what guests chose */

	struct frozen_layer frozen; /* the one below its journal */
	int frozen_levels;	  /* from the sandbox up to the state directory, if there is one */
	uint64_t unread_bytes;	  /* of the frozen files that layer_open_live() has left out */
	struct frame_list frames; /* those of the index that it has read */
	uint64_t live_records;
	uint64_t journal_size; /* up to the end of the last frame that was taken */

	/* The rest is for the files of layer/. */
	bool is_partial;
	struct layer_node *nodes;
	struct id_map entries; /* by directory and the name's hash */
	size_t bytes;	       /* of all nodes and entries */
	uint64_t last_mark;
	uint64_t synced_id; /* higher numbers were given out after the last sync */
	bool sandbox_is_synced;
	struct backing_list made; /* by edits since the last sync */
	/* The bases that it was read with, and all that edits have made: no supervisor removes
	 * them. */
	struct backing_list unowned;
};

#define scoped_layer __attribute__((cleanup(layer_close))) struct layer *

#define for_each_layer_node(each, layer) \
	for (struct layer_node *each = (layer)->nodes; each; each = each->next)
/* The order is not that of the names. */
#define for_each_layer_entry(each, directory) \
	for (struct layer_entry *each = (directory)->entries; each; each = each->next)

/* An empty layer. Like all that allocates here, it ends the program if memory runs out. */
struct layer *layer_create(void);
void layer_close(struct layer **slot);

/* Whether the backing file with this number lies in the frozen layer. */
bool layer_has_frozen_file(const struct layer *layer, uint64_t number);

/* NULL where the journal says nothing. `directory` may be NULL. */
struct layer_entry *layer_entry(const struct layer *layer, const struct layer_node *directory,
				const char *name);
/* The anchor of the host's directory at an absolute path, wherever the guest has moved it; or NULL.
 */
struct layer_node *layer_directory(const struct layer *layer, const char *path);
/* What the layer has at the entry: the change, or else the anchor. May be NULL. */
struct layer_node *layer_shown(const struct layer_entry *entry);

/* The host's path of an entry, which the caller frees; NULL in a directory that a guest made. */
char *layer_host_path(const struct layer_entry *entry);
/* Whether the guest has given this anchor another name. */
bool layer_is_moved(const struct layer_node *anchor);

/* A node with no name and no state. `link` may be NULL. */
struct layer_node *layer_new_node(struct layer *layer, uint64_t id, mode_t type, const char *link);
/* For an entry that has no anchor yet. */
struct layer_node *layer_new_anchor(struct layer *layer, uint64_t id, struct layer_entry *entry);
/* Finds the entry, or makes one that says nothing. */
struct layer_entry *layer_add_entry(struct layer *layer, struct layer_node *directory,
				    const char *name);
void layer_set_name(struct layer_entry *entry, struct layer_node *node, struct record_name name);
/* Sets `holds_changes` of the directory, and of those above it. */
void layer_note_change_in(struct layer_node *directory);

/* `baseline` is copied, and may be NULL. */
void layer_set_baseline(struct layer_entry *entry, const struct baseline *baseline);

/* Sets `is_reachable` of the nodes that a journal of this tree needs, and clears it of the rest. */
void layer_mark_reachable(struct layer *layer);

/* Whether a guest of the paused sandbox has this backing file open or mapped. */
bool layer_file_is_open(const struct layer *layer, uint64_t backing);
