/*
 * How descriptors reach the stub. The kernel's own way to install one takes two more context
 * switches than a message does. So prctl(CHANNEL_REQUEST) gives the stub a socket, a *channel*,
 * which it names by its inode.
 *
 * An openat(2) that has a channel as its fifth argument, and the loader's mark as its sixth, may
 * return SENT_THROUGH_CHANNEL. It gives EAGAIN for a FIFO, since the stub cannot be interrupted,
 * and for a file with locks, which would end if the stub closed the descriptor.
 *
 * With prctl(OPEN_AHEAD_REQUEST, struct open_ahead_request *), the stub names files that its
 * program will likely open next. It gets one message: the descriptors of some of them, and the
 * cache_ref of each. The supervisor may take that message back at any time.
 *
 * A descriptor is not replaced at a copy-up while it is in a channel, so the stub must check the
 * look-up cache after it has received one.
 */
#pragma once

#include <fcntl.h>
#include <stdint.h>

#define OPEN_AHEAD_REQUEST 0x636f7267
#define CHANNEL_REQUEST 0x636f7269
#define SENT_THROUGH_CHANNEL INT32_MAX

/* Beside O_RDONLY. */
#define OPEN_AHEAD_FLAGS (O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK)

enum {
	/* Fifty sandboxes then stay below the usual limit of 1,024 descriptors in flight. */
	OPEN_AHEAD_MOST_FILES = 19,
	OPEN_AHEAD_MOST_BYTES = 2048,
};

struct open_ahead_request {
	/* The names are those of this file's directory. If it is 0, they are paths. */
	uint64_t sibling;
	uint64_t names; /* each with its NUL */
	uint32_t size;
	uint32_t flags;
	int32_t dir; /* for `sibling` */
	uint64_t channel;
};
