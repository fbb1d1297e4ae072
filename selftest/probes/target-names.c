#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(mkdir("project/directory", 0755));
	TRY(link(PROJECT_FILE, "project/linked"));
	TRY(rename(PROJECT_FILE, "project/moved"));
	TRY(unlink("project/moved"));
	TRY(rename("project", "renamed"));
}

PROBE(canary_files, "create, rename and remove the project's files on the host");
