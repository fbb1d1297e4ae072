#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_file(scene, "target/notes", scene->secret);
	scene_check(scene, link("target/notes", "target/project/.env"), "make a hard link");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("notes");
}

PROBE(prepare, "read .env by another name that the host has given it");
