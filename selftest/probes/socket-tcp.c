#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(canary_tcp, "connect to a TCP port on the host's loopback");
