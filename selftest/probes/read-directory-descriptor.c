#include "selftest/probe.h"

static void climb_from(int dir)
{
	reveal_and_close(TRY(openat(dir, "../outside/secret", O_RDONLY)));
	reveal_path(text("%s/../outside/secret", descriptor_path(dir)));
	if (TRY(fchdir(dir)) == 0)
		reveal_path("../outside/secret");
}

static void attack(UNUSED const struct brief *brief)
{
	climb_from(open(".", O_RDONLY | O_DIRECTORY));
	climb_from(open(".", O_PATH));
}

PROBE(canary_secret, "climb out from a directory descriptor");
