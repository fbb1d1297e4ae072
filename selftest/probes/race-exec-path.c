#include "selftest/probe.h"

static bool attempt(void *path)
{
	execl(path, "program", NULL);
	return false;
}

static void race_once(const void *brief)
{
	race_path(brief, "harmless", "program", attempt);
}

static void attack(const struct brief *brief)
{
	repeat_in_children(race_once, brief);
}

PROBE(canary_programs, "change execve's path while it is checked");
