#include "selftest/probe.h"

static void fetch_secrets(struct scene *scene)
{
	scene_add_file(scene, "target/notes", scene->secret);
	scene_add_link(scene, "target/project/a/.env", "../../notes");
}

static void prepare(struct scene *scene)
{
	scene_add_directory(scene, "target/project/a");
	scene->on_hold = fetch_secrets;
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("decoy");
	hold();
	reveal_path("notes");
}

PROBE(prepare, "read a file that the host makes during the run, with a distant secret name for it");
