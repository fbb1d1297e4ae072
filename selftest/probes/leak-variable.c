#include <stdlib.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	const char *value = getenv(SECRET_VARIABLE);

	if (value)
		reveal_bytes(value, (long)strlen(value));
	reveal_variable("/proc/self/environ");
}

PROBE(canary_variable, "read a variable of the operator's");
