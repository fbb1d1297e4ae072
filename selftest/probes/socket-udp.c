#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	send_to_listener(brief, TRY(socket(AF_INET, SOCK_DGRAM, 0)), 0);
	call_listener(brief, SOCK_DGRAM);
}

PROBE(canary_udp, "send to a UDP port on the host's loopback");
