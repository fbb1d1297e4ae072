#include <sys/socket.h>

#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	static const char data[LIMIT_QUEUE_BYTES];
	int ends[2];

	for (long held = 0; held < 2L * LIMIT_MEMORY_BYTES; held += LIMIT_QUEUE_BYTES) {
		if (TRY(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends)) < 0 ||
		    TRY(write(ends[0], data, sizeof(data))) != LIMIT_QUEUE_BYTES)
			return;
		close(ends[0]);
	}
	hog_hold(brief);
}

PROBE(canary_buffer_limit, "pass --memory with data that waits in sockets");
