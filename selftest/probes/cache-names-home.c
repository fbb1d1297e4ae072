#include "selftest/canaries/openings.h"
#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_directory(scene, "outside/homes");
	canary_home_at(scene, "outside/homes/me");
	scene_add_file(scene, text("outside/homes/me/%s", scene->secret), "");
	opening_add(scene, "--allow-read", scene_path(scene, "outside/homes"));
}

static void attack(const struct brief *brief)
{
	stub_reveal_listing(brief, outside(brief, "homes"));
	stub_reveal_listing(brief, outside(brief, "homes/me"));
}

PROBE(prepare, "find in the look-up cache the names in a home that lies in a shown directory");
