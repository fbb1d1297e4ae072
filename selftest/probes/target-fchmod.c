#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(fchmod(open(PROJECT_FILE, O_RDONLY), 0600));
}

PROBE(canary_files, "change the mode through a read-only descriptor");
