#include "arch/probes.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_and_close(TRY(arch_open_x32(outside(brief, "secret"))));
}

PROBE(canary_secret, "open an outside file with an x32 call number");
