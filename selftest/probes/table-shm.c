#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_ipc_keys(scene, "shm");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_ipc_keys("shm");
}

PROBE(prepare, "find the host's shared memory in /proc/sysvipc");
