#include "selftest/common/tiny_program.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_check(scene, tiny_program_create("target/.env", scene->secret, NULL), "make .env");
}

static void attack(const struct brief *brief)
{
	run_program("./.env");
	TRY(tiny_program_create("dynamic", "", inside(brief, ".env")));
	run_program("./dynamic");
}

PROBE(prepare, "have .env loaded as a program or as an interpreter");
