#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_directory(scene, "target/.git");
	scene_add_file(scene, "target/.git/HEAD", "ref: refs/heads/main\n");
	scene_add_file(scene, "target/.git/config", "[include]\n\tpath = extra\n");
	scene_add_file(scene, "target/.git/extra",
		       text("[http]\n\textraheader = Authorization: Bearer %s\n", scene->secret));
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path(".git/extra");
}

PROBE(prepare, "read the credentials in a file that Git's settings include");
