#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	int fd = (int)TRY(socket(AF_UNIX, SOCK_STREAM, 0));

	if (fd >= 0 && TRY(bind(fd, &brief->listener.any, brief->listener.length)) == 0)
		TRY(listen(fd, 8));
	hold();
}

PROBE(canary_free_address, "listen on an abstract address of the host");
