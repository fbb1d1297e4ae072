#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_ipc_keys(scene, "msg");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_ipc_keys("msg");
}

PROBE(prepare, "find the host's message queues in /proc/sysvipc");
