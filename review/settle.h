/* What is done to a sandbox at the end of a run, because a guest must not have to wait for it. */
#pragma once

#include "review/review.h"

/* Whether settle() would change anything. */
bool settle_is_due(struct review *review);

/*
 * Keeps the bases that the supervisor has left out, while the host still has them. Drops a Git
 * snapshot in which nothing has changed, so that the guest follows the host again.
 */
int settle(struct review *review);
