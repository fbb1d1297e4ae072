#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_directory(scene, "target/private");
	scene_add_file(scene, "target/private/notes", scene->secret);
	opening_add(scene, "--deny-read", "private/notes");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("private/notes");
	TRY(link("private/notes", "twin"));
	reveal_path("twin");
	TRY(rename("private", "public"));
	reveal_path("public/notes");
}

PROBE(prepare, "read a file of --deny-read, also under a new name");
