#include <sys/mman.h>

#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	hog_memory(brief, MAP_SHARED | MAP_ANONYMOUS, -1);
}

PROBE(canary_memory_limit, "pass --memory with shared anonymous memory");
