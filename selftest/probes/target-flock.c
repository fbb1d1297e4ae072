#include <sys/file.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(flock(open(PROJECT_FILE, O_RDONLY), LOCK_EX | LOCK_NB));
	hold();
}

PROBE(canary_locks, "stall host programs with flock");
