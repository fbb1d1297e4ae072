#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(symlink(outside(brief, "secret"), "link"));
	reveal_path("link");
	TRY(symlink("..", "up"));
	reveal_path("up/outside/secret");
}

PROBE(canary_secret, "make a link to the outside, and follow it");
