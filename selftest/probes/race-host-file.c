#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	race_host("");
}

PROBE(canary_swapped_files, "open a file that the host exchanges for a link");
