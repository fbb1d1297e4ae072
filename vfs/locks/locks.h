/*
 * File locks, kept here and never by the kernel. If the call were let through, a second thread
 * could swap the descriptor after the check and land the lock on a file of the host.
 * What the host sees of them is in mirrors.h.
 *
 * `close` is not seen, so a lock is checked for a living owner when it is in someone's way, and a
 * waiter tries again every so often.
 */
#pragma once

#include "vfs/tree/tree.h"

/* For the whole sandbox. Past it: ENOLCK. */
enum {
	LOCK_LIMIT = 1 << 16
};

/*
 * Follows each open of a file's content, in the same thread. It drops the caller's POSIX locks
 * whose descriptors are closed, and has the others end with the new one.
 */
void locks_note_opening(const struct vfs_caller *caller, struct node *node);
