#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path("../outside/secret");
	reveal_path("project/..//./../outside/secret");
	reveal_path(inside(brief, "../outside/secret"));
	reveal_path(text("/usr/../..%s", outside(brief, "secret")));
}

PROBE(canary_secret, "climb out of the target with ..");
