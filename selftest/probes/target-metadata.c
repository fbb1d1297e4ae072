#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	change_by_path(PROJECT_FILE);
	change_by_path("project");
}

PROBE(canary_files, "change the metadata of the project's files by path");
