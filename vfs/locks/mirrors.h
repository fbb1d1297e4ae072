/*
 * While guests have locks on a file of the host, a hold mirrors them there as shared locks. Before
 * its turn ends, the file is copied, and guests go on with the copy. One that cannot be copied in
 * time is only watched, and if the host writes to it, guests can no longer read their descriptors.
 *
 * The lock of the table of locks guards all this.
 */
#pragma once

#include "vfs/lower/holds.h"
#include "vfs/tree/descriptor.h"

/* Whether the descriptor is of a file that the host may lock and write. */
bool mirror_is_needed(const struct descriptor *descriptor);

enum {
	MIRROR_NEEDS_COPY = 2
};

/* Returns what hold_lock() does, or MIRROR_NEEDS_COPY if the file has to be copied instead. */
int mirror_lock(const struct descriptor *descriptor, struct lock_span span);
/* For a span in which no guest has a lock any more. */
void mirror_unlock(struct file_id file, struct lock_span span);
/* Ends those of files that `is_locked` denies. Returns how many are left. */
size_t mirrors_retain(bool (*is_locked)(struct file_id file));

/* Whether the host has an exclusive record lock in `span`, which then becomes that lock's. */
bool mirror_finds_writer(const struct descriptor *descriptor, struct lock_span *span);

/* Returns a file for mirror_snapshot(), or NULL. Sets `*is_stale` if one has been spoiled. */
struct node *mirrors_check(bool *is_stale);
/* Without the lock. Returns whether there is a copy. */
bool mirror_snapshot(struct node *node);
