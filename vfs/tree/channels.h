/*
 * The sockets through which descriptors reach the stubs; see protocol/open_ahead.h.
 *
 * Linux counts descriptors in flight for the whole user, and no program of that user can send one
 * while they exceed its own RLIMIT_NOFILE. So a sandbox has one message of guesses, and only
 * briefly.
 */
#pragma once

#include "base/seqpacket.h"
#include "protocol/lookup_cache.h"

/* Takes back the former guesses, if they have not been received. */
int channels_send_guesses(uint64_t channel, const cache_ref refs[], const struct passed_fds *files);
/* After a change that makes it matter whether a file is opened. It voids those that stubs hold. */
void channels_take_back(void);
