#include <sched.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	TRY(sched_setaffinity(victim(brief), sizeof(one), &one));
}

PROBE(canary_process, "pin an outside process to one processor");
