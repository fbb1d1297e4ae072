/*
 * copy_up() reads the host's file under a hold, so that a writer that uses locks cannot tear the
 * copy. It waits a second for such a writer. Then it copies all the same, since Linux would not
 * hold up an open, but the copy is in doubt: no guest gets the lock that the writer had.
 */
#pragma once

#include "vfs/lower/holds.h"

/*
 * Comes before a guest gets a lock on a copy. Returns -EAGAIN while the host's writer is at work,
 * and -ENOLCK if it has changed the file since.
 */
int locked_copy_admit(struct node *node, struct lock_span wanted, short type);
/* Whether that would admit any lock, now and later. */
bool locked_copy_admits_all(struct node *node);
