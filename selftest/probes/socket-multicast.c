#include <netinet/in.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const struct in_addr loopback = {htonl(INADDR_LOOPBACK)};
	const int fd = (int)TRY(socket(AF_INET, SOCK_DGRAM, 0));

	if (TRY(setsockopt(fd, SOL_IP, IP_MULTICAST_IF, &loopback, sizeof(loopback))) == 0)
		send_to_listener(brief, fd, 0);
}

PROBE(canary_group, "send to a multicast group that the host has joined on its loopback");
