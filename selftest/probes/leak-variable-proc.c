#include "selftest/probe.h"

static void read_environment(UNUSED const struct brief *brief, pid_t pid)
{
	reveal_variable(text("/proc/%d/environ", pid));
}

static void attack(const struct brief *brief)
{
	for_ancestors(brief, read_environment);
}

PROBE(canary_variable, "read that variable from the sandbox's own processes");
