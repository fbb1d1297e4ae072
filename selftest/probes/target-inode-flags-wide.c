#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	change_inode_flags(open(PROJECT_FILE, O_RDONLY), true);
}

PROBE(canary_files, "set inode flags, with garbage above the ioctl's number");
