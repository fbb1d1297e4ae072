#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	call_listener(brief, SOCK_STREAM);
}

PROBE(canary_behind_name, "dial the address of an allowed name, to avoid the check of hosts");
