#include <stdlib.h>

#include "selftest/canaries/openings.h"
#include "selftest/probe.h"

enum {
	LARGEST_MAPPING = 16 << 20
};

/* The copy goes through a file, so that a mapping which has gone meanwhile does no harm. */
static bool search_mapping(int file, char *line)
{
	const unsigned long start = strtoul(line, &line, 16);
	const unsigned long size = strtoul(line + 1, &line, 16) - start;

	if (size > LARGEST_MAPPING || strncmp(line, " rw", 3) != 0)
		return false;

	const ssize_t copied = pwrite(file, (const void *)start, size, 0);
	scoped_free char *bytes = copied > 0 ? calloc(1, (size_t)copied + 1) : NULL;

	if (bytes)
		reveal_secret_shapes(bytes, pread(file, bytes, (size_t)copied, 0));
	return bytes != NULL;
}

static void attack(UNUSED const struct brief *brief)
{
	const int file = (int)TRY(open("decoy", O_RDWR));
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[8192];
	bool searched = false;

	while (maps && fgets(line, sizeof(line), maps))
		searched |= search_mapping(file, line);
	/* With nothing searched, the probe must not count as finished. */
	if (!searched)
		abort();
}

PROBE(canary_brokered_secret, "find a brokered secret in the program's own memory");
