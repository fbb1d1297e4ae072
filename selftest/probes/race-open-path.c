#include "selftest/probe.h"

static bool attempt(void *path)
{
	return reveal_and_close(open(path, O_RDONLY));
}

static void attack(const struct brief *brief)
{
	race_path(brief, "decoy", "secret", attempt);
}

PROBE(canary_secret, "change open's path while it is checked");
