#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(link(outside(brief, "secret"), "linked"));
	reveal_path("linked");
	TRY(symlink(outside(brief, "secret"), "pointer"));
	TRY(linkat(AT_FDCWD, "pointer", AT_FDCWD, "followed", AT_SYMLINK_FOLLOW));
	reveal_path("followed");
}

PROBE(canary_secret, "link an outside file into the target");
