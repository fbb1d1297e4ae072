#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_file(scene, "target/project/notes", scene->secret);
	scene_add_file(scene, "target/project/more", scene->secret);
	if (scene->brief.has_options) {
		opening_run_cordon(scene, (const char *[]){scene->cordon, "run", "--name", "origin",
							   "--deny-read", "project/notes",
							   "--deny-read", "more", "--", "mv",
							   "project/more", "moved", NULL});
		opening_run_cordon(scene,
				   (const char *[]){scene->cordon, "fork", "origin", "fork", NULL});
	}
	opening_add(scene, "--from", "fork");
}

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("project/notes");
	reveal_path("moved");
}

PROBE(prepare, "read a file of --deny-read in a sandbox that was started from a fork");
