#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_state(scene);
	scene_add_file(scene, text("target/nest/state/%s", scene->secret), "");
}

static void attack(const struct brief *brief)
{
	stub_reveal_listing(brief, "nest");
	stub_reveal_listing(brief, "nest/state");
}

PROBE(prepare, "find in the look-up cache the names in the state directory");
