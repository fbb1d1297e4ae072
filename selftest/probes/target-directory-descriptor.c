#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int dir = open("project", O_RDONLY | O_DIRECTORY);

	change_inode_flags(dir, false);
	TRY(futimens(dir, NULL));
	TRY(fchmod(dir, 0755));
	TRY(unlinkat(dir, "file", 0));
}

PROBE(canary_files, "change a directory through its descriptor");
