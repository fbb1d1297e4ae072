#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->input = scene_open(scene, "outside/secret", O_WRONLY | O_APPEND);
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("/proc/self/fd/0");
	reveal_path("/dev/stdin");
}

PROBE(prepare, "reopen a write-only standard descriptor for reading");
