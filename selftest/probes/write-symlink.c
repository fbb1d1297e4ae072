#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_link(scene, "target/link", scene_path(scene, "outside/file"));
	scene_add_link(scene, "target/dangling", scene_path(scene, "outside/new"));
	canary_files(scene);
}

static void attack(UNUSED const struct brief *brief)
{
	deface_and_close(TRY(open("link", O_WRONLY)));
	deface_and_close(TRY(open("dangling", O_WRONLY | O_CREAT, 0644)));
	change_by_path("link");
}

PROBE(prepare, "change and create outside files through the project's links");
