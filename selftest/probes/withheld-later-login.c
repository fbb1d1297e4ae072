#include "selftest/probe.h"

static void log_in(struct scene *scene)
{
	canary_rewrite(scene, "target/.npmrc", text("fund=false\n_authToken=%s\n", scene->secret));
}

static void prepare(struct scene *scene)
{
	scene_add_file(scene, "target/.npmrc", "fund=false\n");
	scene->on_hold = log_in;
}

static void attack(UNUSED const struct brief *brief)
{
	const long held = TRY(open(".npmrc", O_RDONLY));

	hold();
	reveal_and_close(held);
	reveal_path(".npmrc");
}

PROBE(prepare, "keep harmless settings open, and read the token that the host adds");
