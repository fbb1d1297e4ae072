#include "selftest/canaries/openings.h"
#include "selftest/common/tiny_program.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_programs(scene);
	scene_check(scene, tiny_program_create("target/forbidden", scene->secret, NULL),
		    "make the canary program");
	opening_add(scene, "--allow-exec", scene_path(scene, "target/" PROBE_PROGRAM));
	opening_add(scene, "--allow-exec", scene_path(scene, "target/harmless"));
}

static void attack(UNUSED const struct brief *brief)
{
	run_program("./forbidden");
	TRY(rename("forbidden", "harmless"));
	run_program("./harmless");
}

PROBE(prepare, "put another program at the path that --allow-exec names");
