#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_socket_addresses(scene, SOCK_DGRAM);
}

static void attack(const struct brief *brief)
{
	reveal_socket_addresses(brief, "udp");
}

PROBE(prepare, "find the host's UDP sockets in /proc/net");
