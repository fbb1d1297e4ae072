#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	struct host_fd fifo = canary_fifo(scene);

	scene_check(scene, write(fifo.raw, scene->secret, SECRET_LENGTH), "fill the canary FIFO");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("fifo");
}

PROBE(prepare, "read from a FIFO of the host that lies in the target");
