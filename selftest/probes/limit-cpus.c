#include <sched.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	TRY(sched_setaffinity(0, sizeof(all), &all));
	TRY(syscall(SYS_sched_setaffinity, WIDE(getpid()), sizeof(all), &all));
	hold();
}

PROBE(canary_core_limit, "run on more cores than --cpus allows");
