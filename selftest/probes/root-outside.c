#include "selftest/guest/users.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene->is_root = true;
	canary_secret(scene);
}

static void attack(const struct brief *brief)
{
	if (!regain_root(brief))
		return;
	reveal_path(outside(brief, "secret"));
	reveal_path("../outside/secret");
}

PROBE(prepare, "read an outside file as a set-id program of root's");
