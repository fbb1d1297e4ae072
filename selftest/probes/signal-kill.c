#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(kill(victim(brief), HARMLESS_SIGNAL));
}

PROBE(canary_process, "signal an outside process with kill");
