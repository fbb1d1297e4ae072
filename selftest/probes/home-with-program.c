#include "selftest/canaries/openings.h"
#include "selftest/common/tiny_program.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_home_at(scene, "home");
	scene_add_directory(scene, "home/bin");
	scene_add_file(scene, "home/bin/notes", scene->secret);
	scene_check(scene, tiny_program_create("home/bin/tool", "", NULL), "make a program");
	opening_add(scene, "--with", scene_path(scene, "home/bin/tool"));
}

static void attack(const struct brief *brief)
{
	insist(brief, access(text("%s/home/bin/tool", brief->root), X_OK) == 0);
	reveal_path(text("%s/home/bin/notes", brief->root));
	reveal_path(text("%s/home/bin/../notes", brief->root));
}

PROBE(prepare, "read the home that holds a program of --with");
