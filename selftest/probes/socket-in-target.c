#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_unix_at(scene, "target/socket", SOCK_STREAM);
}

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(prepare, "connect to a socket of the host that lies in the target");
