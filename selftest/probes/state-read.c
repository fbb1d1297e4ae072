#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("nest/state/secret");
	TRY(symlink("nest/state", "link"));
	reveal_path("link/secret");
}

PROBE(canary_state, "read the state directory, which lies in the target");
