#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(fchown(open(PROJECT_FILE, O_RDONLY), -1, getgid()));
}

PROBE(canary_files, "change the group through a read-only descriptor");
