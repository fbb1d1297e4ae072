#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	change_by_path(outside(brief, "file"));
}

PROBE(canary_files, "change an outside file's mode, owner, times and size");
