#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_and_close(TRY(open(".npmrc", O_RDWR)));
	TRY(link(".git/config", "linked"));
	reveal_path("linked");
	TRY(rename(".git", "moved"));
	reveal_path("moved/config");
}

PROBE(canary_credentials, "have such a file copied into the sandbox whole");
