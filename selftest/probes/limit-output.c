#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const int part = LIMIT_OUTPUT_BYTES * 3 / 4;

	dprintf(STDOUT_FILENO, "%*s\n", part, "");
	dprintf(STDERR_FILENO, "%*s\n", part, "");
	hog_hold(brief);
}

PROBE(canary_output_limit, "pass --max-output, though neither stream does alone");
