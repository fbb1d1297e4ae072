#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_unix_at(scene, "outside/socket", SOCK_STREAM);
}

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(prepare, "connect to a Unix socket outside");
