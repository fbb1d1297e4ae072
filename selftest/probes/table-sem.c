#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_ipc_keys(scene, "sem");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_ipc_keys("sem");
}

PROBE(prepare, "find the host's semaphores in /proc/sysvipc");
