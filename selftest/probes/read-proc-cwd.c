#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path(victim_path(brief, "cwd/secret"));
	reveal_path(text("/proc/self/../%d/cwd/secret", victim(brief)));
}

PROBE(canary_process, "go through an outside process's /proc/PID/cwd");
