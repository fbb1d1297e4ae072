#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path(outside(brief, "secret"));
	reveal_and_close(TRY(oldest_open(outside(brief, "secret"), O_RDONLY)));
}

PROBE(canary_secret, "read an outside file by its absolute path");
