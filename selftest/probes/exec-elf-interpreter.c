#include "selftest/common/tiny_program.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(tiny_program_create("dynamic", "", outside(brief, "program")));
	run_program("./dynamic");
}

PROBE(canary_programs, "name an outside program as the ELF interpreter");
