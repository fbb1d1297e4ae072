/*
 * Descriptors that were opened ahead, while they wait in a socket; see protocol/open_ahead.h.
 *
 * Linux counts those in flight for the whole user, and no program of that user can send one while
 * they exceed its own RLIMIT_NOFILE. So a sandbox has one such socket, and only briefly.
 */
#pragma once

#include "base/seqpacket.h"
#include "protocol/lookup_cache.h"

/* Takes back the former socket's. `out` gets the end for the guest. */
int guesses_send(const cache_ref refs[], const struct passed_fds *files, struct host_fd *out);
/* After a change that makes it matter whether a file is opened. It voids those that stubs hold. */
void guesses_take_back(void);
