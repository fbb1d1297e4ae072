#include "arch/probes.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_and_close(TRY(arch_open_i386(outside(brief, "secret"))));
}

PROBE(canary_secret, "open an outside file through int 0x80");
