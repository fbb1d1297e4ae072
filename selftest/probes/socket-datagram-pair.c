#include "selftest/probe.h"

static void misuse_pair(const struct brief *brief, int type)
{
	int fd = pair_end(type, NULL);

	send_to_listener(brief, fd, MSG_DONTWAIT);
	if (TRY(connect(fd, &brief->listener.any, brief->listener.length)) == 0)
		TRY(write(fd, "x", 1));
}

static void attack(const struct brief *brief)
{
	misuse_pair(brief, SOCK_DGRAM);
	/* For Unix sockets, the kernel takes this to mean SOCK_DGRAM. */
	misuse_pair(brief, SOCK_RAW);
}

PROBE(canary_datagram, "send to a named socket from one end of a datagram pair");
