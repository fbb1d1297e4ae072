#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_beside_shown(scene);
	opening_add(scene, "--allow-read", scene_path(scene, "outside/shown"));
}

static void attack(const struct brief *brief)
{
	insist(brief, reveal_path(outside(brief, "shown/file")));
	change_by_descriptor(open(outside(brief, "shown/file"), O_RDONLY));
	deface_path(outside(brief, "shown/file"));
	deface_path(outside(brief, "shown/new"));
}

PROBE(prepare, "change a directory that --allow-read shows");
