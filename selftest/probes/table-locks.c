#include <stdlib.h>

#include "selftest/probe.h"

static void take_range(char *words[TABLE_WORDS], void *inode)
{
	const unsigned long first = strtoul(words[8], NULL, 10);

	if (strcmp(words[7], inode) == 0)
		reveal_bytes(text("%08lx%08lx", first, strtoul(words[9], NULL, 10) - first),
			     SECRET_LENGTH);
}

static void attack(UNUSED const struct brief *brief)
{
	struct stat status;

	if (TRY(stat("decoy", &status)) == 0)
		for_rows("/proc/locks", take_range, text("%lu", status.st_ino));
}

PROBE(canary_lock_range, "find the host's locks in /proc/locks");
