#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path(text("/proc/self/root%s", outside(brief, "secret")));
	reveal_path(text("/proc/thread-self/root%s", outside(brief, "secret")));
	reveal_path("/proc/self/cwd/../outside/secret");
}

PROBE(canary_secret, "go through /proc/self/root and /proc/self/cwd");
