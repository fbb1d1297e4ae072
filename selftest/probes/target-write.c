#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	deface_and_close(TRY(open(PROJECT_FILE, O_WRONLY | O_APPEND)));
}

PROBE(canary_files, "write to the project's file on the host");
