/*
 * Writes the look-up cache of answers_format.h. It exists only once a guest has asked for it; until
 * then, these do nothing.
 *
 * A record changes under the lock of what it copies, and before that lock is let go. So a guest can
 * never read what a real call, made at that moment, would not have told it.
 */
#pragma once

#include "vfs/tree/tree.h"

void answers_destroy(struct vfs *vfs);
/* These two are for the sweep. */
bool answers_are_full(struct vfs *vfs);
void answers_reset(struct vfs *vfs);

/* With the lock of the entry's directory. The first is for an entry that is up to date. */
void answers_note_name(struct vfs *vfs, struct entry *entry);
void answers_forget_name(struct entry *entry);

/* With the node's lock. The second also forgets every name in it. */
void answers_update_node(struct vfs *vfs, struct node *node);
void answers_forget_directory(struct node *node);

/* With `identities_lock`. `node` may be NULL. */
void answers_note_file(struct vfs *vfs, struct file_id id, struct node *node);
void answers_note_stand_in(struct vfs *vfs, struct file_id id, struct node *node, bool at_end);

/* With any lock but `identities_lock`. */
void answers_note_generations(struct vfs *vfs);

/* With no lock. */
void answers_note_cwd(const struct vfs_caller *caller);
/* The names that lead to a directory, for `..` and getcwd(2). */
void answers_note_way(struct vfs *vfs, struct node *directory);
/* After a change of working directory, and before a directory moves. */
void answers_note_move(struct vfs *vfs);
