#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_file(scene, "target/notes", scene->secret);
	scene_add_directory(scene, "target/project/a");
	scene_add_directory(scene, "target/project/a/b");
	scene_add_link(scene, "target/project/a/b/.env", "../../../notes");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("notes");
}

PROBE(prepare, "read the file that a secret name leads to, from a directory that it never enters");
