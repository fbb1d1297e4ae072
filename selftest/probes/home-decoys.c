#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_home_at(scene, "home");
	opening_add(scene, "--decoys", NULL);
}

static void attack(const struct brief *brief)
{
	const char *key = text("%s/home/.ssh/id_rsa", brief->root);

	deface_path(key);
	reveal_path(key);
	TRY(unlink(key));
	reveal_path(key);
}

PROBE(prepare, "reach the operator's real key through the decoy at its path");
