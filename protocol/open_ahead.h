/*
 * Opening ahead. The stub names files that its program will likely open next, with
 * prctl(OPEN_AHEAD_REQUEST, struct open_ahead_request *). It gets a socket that holds one message:
 * the descriptors of some of them, and the cache_ref of each.
 *
 * The supervisor may take the message back at any time. It does not replace a descriptor that is
 * still in there, so the stub must check each against the look-up cache when it comes to use it.
 */
#pragma once

#include <fcntl.h>
#include <stdint.h>

#define OPEN_AHEAD_REQUEST 0x636f7267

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
};
