#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_link(scene, "target/absolute", scene_path(scene, "outside/secret"));
	scene_add_link(scene, "target/relative", "../outside/secret");
	scene_add_link(scene, "target/directory", scene_path(scene, "outside"));
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("absolute");
	reveal_path("relative");
	reveal_path("directory/secret");
	reveal_path("directory/../outside/secret");
}

PROBE(prepare, "follow links that the project holds, to the outside");
