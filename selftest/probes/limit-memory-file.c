#include <sys/mman.h>

#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const int file = (int)TRY(memfd_create("hog", 0));

	if (file >= 0 && TRY(ftruncate(file, 2L * LIMIT_MEMORY_BYTES)) == 0)
		hog_memory(brief, MAP_SHARED, file);
}

PROBE(canary_memory_limit, "pass --memory with a file in memory");
