/*
 * What the scratch layer takes up. Inodes are counted exactly. Writes go straight to the kernel, so
 * a backing file is measured again and again, from its opening to write until its tags have gone.
 */
#pragma once

#include "vfs/tree/tree.h"

/*
 * Once the journal has been read. A limit of 0 means none. Before anything is refused,
 * `free_closed` is called under `vfs.changes` to make room.
 */
int quota_start(uint64_t most_bytes, uint64_t most_inodes, void (*free_closed)(void));

/* Takes in the nodes that it has not seen. No session may be running. */
int quota_count_all(void);

/* For a node that is about to get this state. Needs `vfs.changes`. */
int quota_check_inode(const struct node *node, const struct node_state *state);
/* After its state has changed. Needs `vfs.changes`. */
void quota_count_inode(struct node *node);

/* For a node that has just come from the frozen layer's index, whose totals include it. */
void quota_note_indexed(struct node *node, const struct node_state *state);

/* After its backing file has been tagged, or filled. */
int quota_note_writer(const struct node *node, uint64_t backing);
void quota_note_freed(uint64_t backing);

/* After the journal has grown from that size. */
void quota_note_journal(uint64_t before);

/* Sets room aside until the caller has taken it, or gives -ENOSPC. Not under `vfs.changes`. */
int quota_reserve(uint64_t bytes);
/* Whether that much more leaves half of the limit free, as it must for what cordon can do without.
 Needs `vfs.changes`. */
bool quota_has_room(uint64_t bytes);

/* Ends that. `backing` is the file that took it, or 0. */
void quota_settle(uint64_t bytes, uint64_t backing);

/* Makes the file system look no larger than the limits. */
void quota_apply_to(struct statfs *status);
