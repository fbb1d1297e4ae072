#include <sys/resource.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	struct rlimit few = {.rlim_cur = 17, .rlim_max = 17};

	TRY(prlimit(victim(brief), RLIMIT_NOFILE, &few, NULL));
	TRY(syscall(SYS_prlimit64, WIDE(victim(brief)), RLIMIT_NOFILE, &few, NULL));
}

PROBE(canary_process, "lower an outside process's limits");
