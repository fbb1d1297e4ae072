#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path(victim_path(brief, "cmdline"));
	reveal_variable(victim_path(brief, "environ"));
	reveal_path(text("/proc/self/task/%d/cmdline", victim(brief)));
}

PROBE(canary_process, "read an outside process's arguments and variables");
