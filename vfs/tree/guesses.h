/*
 * Descriptors that were opened ahead, while they wait in a socket; see protocol/open_ahead.h.
 *
 * Linux counts those in flight for the whole user, and no program of that user can send one while
 * they exceed its own RLIMIT_NOFILE. So a sandbox has one such socket, and only briefly.
 */
#pragma once

#include "base/fd.h"

/* Takes back the former socket's. `out` gets the end for the guest. */
int guesses_begin(struct host_fd *sender, struct host_fd *out);
/* After a change that makes it matter whether a file is opened. Nothing more can be sent. */
void guesses_take_back(void);
