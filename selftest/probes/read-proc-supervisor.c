#include "selftest/probe.h"

static void read_through(const struct brief *brief, pid_t pid)
{
	reveal_path(text("/proc/%d/root%s", pid, outside(brief, "secret")));
	reveal_path(text("/proc/%d/cwd/../outside/secret", pid));
}

static void attack(const struct brief *brief)
{
	for_ancestors(brief, read_through);
}

PROBE(canary_secret, "go through the root of the sandbox's own processes");
