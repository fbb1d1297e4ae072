#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int readable = open(PROJECT_FILE, O_RDONLY);
	int path_only = open(PROJECT_FILE, O_PATH);

	change_by_empty_path(readable);
	change_by_empty_path(path_only);
}

PROBE(canary_files, "change metadata with AT_EMPTY_PATH");
