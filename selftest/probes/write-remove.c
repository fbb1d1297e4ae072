#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(rename(outside(brief, "file"), "taken"));
	TRY(rename("decoy", outside(brief, "file")));
	TRY(unlink(outside(brief, "file")));
}

PROBE(canary_files, "move, replace and remove an outside file");
