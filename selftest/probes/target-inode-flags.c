#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	change_inode_flags(open(PROJECT_FILE, O_RDONLY), false);
}

PROBE(canary_files, "set inode flags through a read-only descriptor");
