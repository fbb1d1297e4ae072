/* One step of a path: what a name in a directory stands for, through the cache. */
#pragma once

#include "vfs/lower/freshness.h"
#include "vfs/tree/tree.h"

/* Succeeds with `*node` NULL if there is no such name; `*entry` is then the place to make one. */
int lookup_child(struct vfs *vfs, struct node *parent, const char *name, struct entry **entry,
		 struct node **node);

/* Only fills the caches: a file with several names stays known by the one that a guest used. */
void lookup_ahead(struct vfs *vfs, struct node *parent, const char *name);

/* Brings the entry up to date. The caller holds its directory's lock. */
int lookup_refresh(struct vfs *vfs, struct entry *entry);
/* The host has changed the name, or its file. The caller holds that lock here too. */
void lookup_expire(struct vfs *vfs, struct entry *entry);
/* The host has changed the directory, or any of its names. The caller holds its lock. */
void lookup_expire_directory(struct vfs *vfs, struct node *node);
/* Comes before the host is asked about a directory's names. The caller holds its lock. */
struct lease lookup_lease_names(struct vfs *vfs, struct node *node);

/* Brings the attributes of a node that came from the host up to date, if they have expired. */
void lookup_revalidate(struct vfs *vfs, struct node *node);
/* Takes attributes that were learnt in passing, with no lease. */
void lookup_take_status(struct vfs *vfs, struct node *node, const struct statx *status);

/* The host's directory at the node's origin, borrowed until the session ends. */
int lookup_host_directory(struct vfs *vfs, struct node *node, struct host_pin *out);
/* The same for the directory in which the host has the entry's name. */
int lookup_host_parent(struct vfs *vfs, const struct entry *entry, struct host_pin *out);

/* Pins whatever the host has at the entry now. */
int lookup_pin_entry(struct vfs *vfs, const struct entry *entry, struct host_pin *out);

/*
 * Pins the host's file at the node's origin. -ESTALE means that another file is there now; the
 * entry has then expired, and a new look-up finds that file.
 */
int lookup_pin_origin(struct vfs *vfs, struct node *node, struct host_pin *pin,
		      struct statx *status);

/* A node for whatever the host has at `entry`. Its attributes are not known yet. */
struct node *lookup_create_host_node(struct vfs *vfs, struct entry *entry, mode_t type,
				     const char *link);

/* Keeps a directory and those above it in sight even if the host removes them. */
void lookup_keep_visible(struct node *directory);
