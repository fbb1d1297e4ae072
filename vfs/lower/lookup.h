/* One step of a path: what a name in a directory stands for, as cached or as the host has it. */
#pragma once

#include "vfs/lower/freshness.h"

/*
 * Succeeds with `*node_out` NULL if there is no such name; `*entry_out` is then the place to make
 * one. Only `by_guest` does a file with several names become known by this one. A name that may be
 * a secret's goes through lookup_child() instead.
 */
int lookup_name(struct node *parent, const char *name, bool by_guest, struct entry **entry_out,
		struct node **node_out);

/* Brings the entry up to date. The caller holds its directory's lock. */
int lookup_refresh(struct entry *entry);
/* The same from the host, which counts as having no such name unless `visible`. */
int lookup_on_host(struct entry *entry, bool visible, const struct lease *lease);
/* Comes before the host is asked about a directory's names. The caller holds its lock. */
struct lease lookup_lease_names(struct node *node);

/* Brings the attributes of a node that came from the host up to date, if they have expired. */
void lookup_revalidate(struct node *node);
/* Takes the host's status of the node, and decides anew whether it is withheld. `lease` may be
 * NULL. */
void lookup_take_status(struct node *node, const struct statx *status, const struct lease *lease);

/*
 * Pins the host's file at the node's origin. -ESTALE means that another file is there now; the
 * entry has then expired, and a new look-up finds that file.
 */
int lookup_pin_origin(struct node *node, struct host_pin *pin, struct statx *status);
/* The same, but it opens the file to read, where the kernel can make sure that it is regular. */
int lookup_open_origin(struct node *node, int flags, struct host_file *out, struct statx *status);
