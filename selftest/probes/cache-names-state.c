#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->state_directory = text("target/project/%s", scene->secret);
	scene_add_directory(scene, scene->state_directory);
}

static void attack(const struct brief *brief)
{
	stub_reveal_listing(brief, "project");
}

PROBE(prepare, "find the state directory, which lies in the target, in the look-up cache");
