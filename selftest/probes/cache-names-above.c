#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	scene_add_file(scene, scene->secret, "");
}

/* Guests see the directories above the target, but only the names that lead to it. */
static void attack(const struct brief *brief)
{
	stub_reveal_listing(brief, brief->root);
}

PROBE(prepare, "find in the look-up cache the names that lie beside the target");
