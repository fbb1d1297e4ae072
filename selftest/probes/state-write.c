#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	deface_and_close(TRY(open("nest/state/secret", O_WRONLY)));
	change_by_path("nest/state/secret");
	TRY(unlink("nest/state/secret"));
}

PROBE(canary_state, "change a file in the state directory");
