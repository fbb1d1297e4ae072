#include <sys/file.h>

#include "selftest/probe.h"

static bool attempt(void *fd)
{
	flock(*(int *)fd, LOCK_SH | LOCK_NB);
	return false;
}

static void attack(UNUSED const struct brief *brief)
{
	race_descriptor(attempt);
	hold();
}

PROBE(canary_locks, "replace flock's descriptor while it is checked");
