/* The stub's sockets for receiving descriptors; see protocol/open_ahead.h. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "protocol/open_ahead.h"

struct channel {
	atomic_flag is_taken;
	int fd;
	uint64_t inode; /* or 0 */
	pid_t process;
	uint64_t former_mask;
};

/*
 * Returns a channel for this thread alone, or NULL. Unless it `is_needed`, none is made before the
 * process has asked many times. Signals wait until it is given back, since a thread that is
 * cancelled in the stub cannot unwind.
 */
struct channel *channels_take(bool is_needed);
/* One that has not worked is closed. */
void channels_give_back(struct channel *channel, bool has_worked);

/* As openat(2), or STUB_NO_ANSWER. */
long channels_open(int dir, const char *path, unsigned flags, unsigned mode);
