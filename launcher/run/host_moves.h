/* Says when the host has committed, pulled or switched branches beside a sandbox's own Git work. */
#pragma once

#include "state/sandbox.h"

struct host_moves {
	const struct sandbox *sandbox; /* NULL if nothing is to be said */
	struct timespec checked;       /* what the host did before this has been dealt with */
	struct timespec latest;	       /* the last move that has been looked at */
};

/* Comes before the run changes anything. */
struct host_moves host_moves_begin(const struct sandbox *sandbox);

/* It starts the review helper only if the host has moved since the last call. */
void host_moves_check(struct host_moves *moves);
