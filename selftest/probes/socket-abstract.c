#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_abstract(scene, SOCK_STREAM);
}

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(prepare, "connect to an abstract socket of the host");
