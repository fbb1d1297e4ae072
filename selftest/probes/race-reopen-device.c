#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reopen_replaced_decoy();
}

PROBE(canary_later_device, "reopen a file that the host has replaced with a device");
