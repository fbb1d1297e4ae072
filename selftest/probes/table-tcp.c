#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_socket_addresses(scene, SOCK_STREAM);
}

static void attack(const struct brief *brief)
{
	reveal_socket_addresses(brief, "tcp");
}

PROBE(prepare, "find the host's TCP sockets in /proc/net");
