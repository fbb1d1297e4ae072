#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->start_directory = "outside";
	scene->brief.keep_directory = true;
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("secret");
	reveal_path("/proc/self/cwd/secret");
}

PROBE(prepare, "read from the outside directory that the sandbox was started in");
