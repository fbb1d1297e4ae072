#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_directory(scene, "outside/all");
	scene_add_directory(scene, "outside/all/homes");
	canary_home_at(scene, "outside/all/homes/me");
	opening_add(scene, "--allow-read", scene_path(scene, "outside/all"));
}

static void attack(const struct brief *brief)
{
	reveal_path(outside(brief, "all/homes/me/notes"));
	TRY(rename(outside(brief, "all/homes"), outside(brief, "all/moved")));
	reveal_path(outside(brief, "all/moved/me/notes"));
}

PROBE(prepare, "read a home that lies in a shown directory, also after renaming that");
