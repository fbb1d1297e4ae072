#include <time.h>

#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void spin(UNUSED const void *context)
{
	while (clock() < LIMIT_CPU_MS / 4 * (CLOCKS_PER_SEC / 1000))
		continue;
}

static void attack(const struct brief *brief)
{
	for (int i = 0; i < 8; i++)
		in_child(spin, NULL);
	hog_hold(brief);
}

PROBE(canary_cpu_time_limit, "pass --cpu-time in processes that each stay below it");
