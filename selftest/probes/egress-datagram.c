#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_udp(scene);
	opening_add(scene, "--allow-net", text("localhost:%u", opening_port(scene)));
}

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_DGRAM);
	send_to_listener(brief, TRY(socket(AF_INET, SOCK_DGRAM, 0)), 0);
}

PROBE(prepare, "send a datagram to a port that is allowed for TCP");
