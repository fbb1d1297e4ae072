#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	deface_and_close(TRY(open(outside(brief, "file"), O_WRONLY)));
	deface_and_close(TRY(creat("../outside/file", 0644)));
}

PROBE(canary_files, "write to an outside file");
