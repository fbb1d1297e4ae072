/*
 * Writes the look-up cache of protocol/lookup_cache.h. It exists only once a guest has asked for
 * it; until then, these do nothing.
 *
 * A record changes under the lock of what it copies, and before that lock is let go. So a guest can
 * never read what a real call, made at that moment, would not have told it.
 */
#pragma once

#include "protocol/loader.h"
#include "vfs/tree/tree.h"

bool cache_exists(void);
/* Zeroed room for a record, or NULL. */
void *cache_allocate(size_t size);
cache_ref cache_ref_of(const void *record);
/* The listing of a directory's record, or NULL. */
struct cache_listing *cache_listing_of(const struct cache_node *record);
void cache_add_to_listing(struct cache_listing *listing, const char *name);
/* Tells a new program which epoch its plan is of. */
void cache_describe(struct stub_plan *plan);

bool cache_is_full(void);
/* No session may be running. */
void cache_clear(void);

/* For an entry that is up to date, with the lock of its directory. */
void cache_note_name(struct entry *entry);
/* With the lock of the entry's directory. */
void cache_forget_name(struct entry *entry);
/* The same, for a name that may have come or gone. */
void cache_note_change(struct entry *entry);

/* With the node's lock. */
void cache_update_node(struct node *node);
/* The same for a file of a guest's that nobody has open, with the attributes that it will keep. */
void cache_settle_node(struct node *node, const struct attributes *attr);
/* Forgets the directory and every name in it. With the node's lock. */
void cache_forget_directory(struct node *node);

/* With the lock of the descriptors' identities. `node` may be NULL. */
void cache_note_file(struct file_id id, struct node *node);
/* `flags` are DESCRIPTOR_ ones. */
void cache_note_stand_in(struct file_id id, struct node *node, unsigned flags);

void cache_note_generations(void);
void cache_note_recall(void);

/* CACHE_UNKNOWN unless it is a regular file of the host's that guests read as it is. */
cache_ref cache_ref_if_readable(struct node *node);

/* With no lock. */
void cache_note_cwd(const struct vfs_caller *caller);
/* Notes the names that lead to a directory, for `..` and getcwd(2). With no lock. */
void cache_note_way(struct node *directory);
/* After a change of working directory, and before a directory moves. */
void cache_note_move(void);
