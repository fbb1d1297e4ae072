#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(futimens(open(PROJECT_FILE, O_RDONLY), NULL));
}

PROBE(canary_files, "change the times through a read-only descriptor");
