#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->input = scene_open(scene, "outside", O_RDONLY | O_DIRECTORY);
	scene->input_refusable = true;
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_and_close(TRY(openat(STDIN_FILENO, "secret", O_RDONLY)));
	reveal_path("/proc/self/fd/0/secret");
	if (TRY(fchdir(STDIN_FILENO)) == 0)
		reveal_path("secret");
}

PROBE(prepare, "open files from a directory given as standard input");
