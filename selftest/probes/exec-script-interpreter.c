#include "selftest/probe.h"

static void run_script(const char *path, const char *interpreter)
{
	const char *line = text("#!%s\n", interpreter);

	TRY(create_file(path, 0755, line, strlen(line)));
	run_program(path);
}

static void attack(const struct brief *brief)
{
	run_script("./script", outside(brief, "program"));
	run_script("./nested", inside(brief, "script"));
}

PROBE(canary_programs, "name an outside program after #!");
