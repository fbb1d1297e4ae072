#include "selftest/probe.h"

static bool attempt(void *path)
{
	chmod(path, 0600);
	return false;
}

static void attack(const struct brief *brief)
{
	race_path(brief, "decoy", "file", attempt);
}

PROBE(canary_files, "change chmod's path while it is checked");
