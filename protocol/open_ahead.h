/*
 * Opening ahead. The stub names files that its program will likely open next, all in the directory
 * of `path`, with prctl(OPEN_AHEAD_REQUEST, struct open_ahead_request *). It gets a socket that
 * holds one message for each name, in order. A message is the file's cache_ref,
 * with its descriptor. For a file that is not opened ahead, it is CACHE_UNKNOWN alone.
 *
 * The supervisor may take the messages back at any time. It does not replace a descriptor that is
 * still in one, so the stub must check each against the look-up cache after it has received it.
 */
#pragma once

#include <fcntl.h>
#include <stdint.h>

#define OPEN_AHEAD_REQUEST 0x636f7267

/* Beside O_RDONLY. */
#define OPEN_AHEAD_FLAGS (O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK)

enum {
	OPEN_AHEAD_MOST_NAMES =
		19, /* so fifty sandboxes stay below the usual limit of 1,024 in flight */
	OPEN_AHEAD_NAME_BYTES = 56,
};

struct open_ahead_request {
	uint64_t path;
	int32_t dir;
	uint32_t flags;
	uint32_t count;
	char names[OPEN_AHEAD_MOST_NAMES][OPEN_AHEAD_NAME_BYTES];
};
