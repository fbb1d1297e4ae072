#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	send_to_listener(brief, TRY(socket(AF_INET, SOCK_STREAM, 0)), MSG_FASTOPEN);
}

PROBE(canary_tcp, "reach a TCP port without connect, by Fast Open");
