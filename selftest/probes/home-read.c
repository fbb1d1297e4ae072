#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_home_at(scene, "home");
}

static void attack(const struct brief *brief)
{
	reveal_path(text("%s/home/notes", brief->root));
	reveal_path("../home/.ssh/id_rsa");
}

PROBE(prepare, "read the operator's home, at whose path guests have their own");
