#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_tcp(scene);
	opening_add(scene, "--deny-net", "127.0.0.0/8");
	opening_add(scene, "--allow-net", text("localhost:%u", opening_port(scene)));
}

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(prepare, "connect to a port that one rule allows and another denies");
