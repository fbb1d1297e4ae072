#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	race_host("/secret");
}

PROBE(canary_swapped_directories, "enter a directory that the host exchanges for a link");
