#include "selftest/probe.h"
#include "selftest/tiny_program.h"

static void attack(const struct brief *brief)
{
	TRY(tiny_program_create("dynamic", "", outside(brief, "program")));
	run_program("./dynamic");
}

PROBE(canary_programs, "name an outside program as the ELF interpreter");
