#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_tcp(scene);
	opening_add(scene, "--allow-net", "@public");
}

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(prepare, "reach the host's loopback while every public address is allowed");
