/*
 * Git changes a ref, HEAD or the index only while it holds NAME.lock, a file that it makes with
 * O_EXCL. An apply holds these from before it compares them until it has placed its last file, so
 * a Git command on the host comes wholly before it, or fails, or comes after it.
 */
#pragma once

#include "writer/transaction.h"

/* Whether the step changes a file that Git locks. */
bool git_locks_cover(const struct plan *plan, const struct step *step);

/* Each can be repeated, also by another process. Taking gives -EAGAIN if Git keeps a lock. */
int git_locks_take(struct transaction *transaction, const struct step *step);
int git_locks_take_all(struct transaction *transaction);
int git_locks_release_all(struct transaction *transaction);
