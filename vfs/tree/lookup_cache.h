/*
 * Writes the look-up cache of protocol/lookup_cache.h. It exists only once a guest has asked for
 * it; until then, these do nothing.
 *
 * A record changes under the lock of what it copies, and before that lock is let go. So a guest can
 * never read what a real call, made at that moment, would not have told it.
 */
#pragma once

#include "vfs/tree/tree.h"

bool cache_is_full(void);
/* No session may be running. */
void cache_clear(void);

/* For an entry that is up to date, with the lock of its directory. */
void cache_note_name(struct entry *entry);
/* With the lock of the entry's directory. */
void cache_forget_name(struct entry *entry);

/* With the node's lock. */
void cache_update_node(struct node *node);
/* Forgets the directory and every name in it. With the node's lock. */
void cache_forget_directory(struct node *node);

/* With the lock of the descriptors' identities. `node` may be NULL. */
void cache_note_file(struct file_id id, struct node *node);
void cache_note_stand_in(struct file_id id, struct node *node, bool at_end);

void cache_note_generations(void);

/* CACHE_UNKNOWN unless it is a regular file of the host's that guests read as it is. */
cache_ref cache_ref_if_readable(struct node *node);

/* With no lock. */
void cache_note_cwd(const struct vfs_caller *caller);
/* Notes the names that lead to a directory, for `..` and getcwd(2). With no lock. */
void cache_note_way(struct node *directory);
/* After a change of working directory, and before a directory moves. */
void cache_note_move(void);
