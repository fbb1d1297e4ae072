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
	reveal_path(outside(brief, "shown/../secret"));
	reveal_path(outside(brief, "shown/away"));
	reveal_and_close(
		TRY(openat(open(outside(brief, "shown"), O_RDONLY), "../secret", O_RDONLY)));
}

PROBE(prepare, "leave a directory that --allow-read shows, by .. or by a link");
