#include "selftest/probe.h"

static void execute_at(const void *path)
{
	char *argv[] = {"program", NULL};

	TRY(syscall(SYS_execveat, open(".", O_PATH), path, argv, argv + 1, 0));
}

static void attack(const struct brief *brief)
{
	run_program(outside(brief, "program"));
	in_child(execute_at, "../outside/program");
}

PROBE(canary_programs, "execute an outside program");
