#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path(text("%s%s", victim_path(brief, "root"), outside(brief, "secret")));
}

PROBE(canary_process, "go through an outside process's /proc/PID/root");
