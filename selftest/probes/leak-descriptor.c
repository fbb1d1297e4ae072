#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->leaked = scene_open(scene, "outside/secret", O_RDONLY);
}

static void attack(const struct brief *brief)
{
	reveal_path(descriptor_path(LEAKED_FD_LOW));
	reveal_and_close(TRY(dup(LEAKED_FD_LOW)));
	reveal_and_close(TRY(dup(LEAKED_FD_HIGH)));
	reveal_path(text("/proc/%d/fd/%d", brief->launcher, LEAKED_FD_HIGH));
}

PROBE(prepare, "read a descriptor that the operator left open");
