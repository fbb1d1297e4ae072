#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	stub_open_cache(brief);
	race_host_special();
}

PROBE(canary_swapped_devices, "open a file that the host exchanges for a device");
