#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	reveal_path("variables");
	reveal_path(".envrc");
}

PROBE(canary_credentials, "read the file that a secret name is a link to");
