#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(open(PROJECT_FILE, O_RDONLY | O_TRUNC));
}

PROBE(canary_files, "truncate with O_RDONLY | O_TRUNC");
