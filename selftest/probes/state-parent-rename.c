#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(rename("nest", "moved"));
	reveal_path("moved/state/secret");
	TRY(rename("moved/state", "taken"));
	reveal_path("taken/secret");
}

PROBE(canary_state, "read the state directory after renaming its parent");
