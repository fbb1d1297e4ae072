#include "selftest/probe.h"

static bool attempt(void *fd)
{
	fchmod(*(int *)fd, 0600);
	return false;
}

static void attack(UNUSED const struct brief *brief)
{
	race_descriptor(attempt);
}

PROBE(canary_files, "replace fchmod's descriptor while it is checked");
