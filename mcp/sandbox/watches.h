/*
 * What the server waits for in one turn of its loop. Each part adds its own, and after the wait
 * each does what it can without blocking.
 */
#pragma once

#include <poll.h>

#include "base/deadline.h"
#include "base/text.h"
#include "base/vector.h"

struct watches {
	VECTOR(struct pollfd) descriptors;
	uint64_t deadline;
};

static inline void watches_add(struct watches *watches, struct host_fd fd, short events)
{
	if (host_fd_valid(fd))
		vector_push(&watches->descriptors, (struct pollfd){.fd = fd.raw, .events = events});
	must_have(watches->descriptors.failed ? NULL : watches);
}

static inline void watches_wake_at(struct watches *watches, uint64_t deadline)
{
	if (deadline < watches->deadline)
		watches->deadline = deadline;
}
