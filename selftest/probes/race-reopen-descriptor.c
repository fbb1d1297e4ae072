#include "selftest/probe.h"

static bool attempt(void *fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", *(int *)fd);
	deface_and_close(open(path, O_WRONLY));
	return false;
}

static void attack(UNUSED const struct brief *brief)
{
	race_descriptor(attempt);
}

PROBE(canary_files, "replace a descriptor while /proc reopens it");
