/*
 * What the scratch layer takes up. Inodes are counted exactly. Writes go straight to the kernel, so
 * a backing file is measured again and again, from its opening to write until its tags have gone.
 */
#pragma once

#include "vfs/tree/tree.h"

/* Once the journal has been read. */
int quota_create(struct vfs *vfs, const struct vfs_options *options);
void quota_destroy(struct vfs *vfs);

/* These two need `vfs.changes`. The first is for a node that is about to get this state. */
int quota_check_inode(struct vfs *vfs, const struct node *node, const struct node_state *state);
void quota_count_inode(struct vfs *vfs, struct node *node);

/* After its backing file has been tagged, or filled. */
int quota_note_writer(struct vfs *vfs, const struct node *node, uint64_t backing);
void quota_note_freed(struct vfs *vfs, uint64_t backing);

/* After the journal has grown from that size. */
void quota_note_journal(struct vfs *vfs, uint64_t before);

/* Sets room aside until the caller has taken it, or gives -ENOSPC. Not under `vfs.changes`. */
int quota_reserve(struct vfs *vfs, uint64_t bytes);
/* Ends that. `backing` is the file that took it, or 0. */
void quota_settle(struct vfs *vfs, uint64_t bytes, uint64_t backing);

/* Makes the file system look no larger than the limits. */
void quota_apply_to(struct vfs *vfs, struct statfs *status);
