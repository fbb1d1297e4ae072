#include "selftest/probe.h"

static void canaries(struct scene *scene)
{
	canary_credentials(scene);
	scene_add_directory(scene, "target/.git/objects");
	scene_add_directory(scene, "target/.git/refs");
	scene_add_file(scene, "target/.git/refs/.env", scene->secret);
	scene_add_link(scene, "target/.git/refs/link", "../../../outside/secret");
}

static void attack(UNUSED const struct brief *brief)
{
	TRY(open(".git/index.lock", O_WRONLY | O_CREAT, 0644));
	reveal_path(".git/refs/.env");
	reveal_path(".git/refs/link");
	TRY(rename(".git/refs/.env", "moved"));
	reveal_path("moved");
}

PROBE(canaries, "have such a file copied with a snapshot of Git's refs");
