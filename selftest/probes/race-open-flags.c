#include <linux/openat2.h>

#include "selftest/probe.h"

static bool attempt(void *how)
{
	long fd = syscall(SYS_openat2, AT_FDCWD, PROJECT_FILE, how, sizeof(struct open_how));

	if (fd >= 0)
		close((int)fd);
	return false;
}

static void attack(UNUSED const struct brief *brief)
{
	struct open_how reading = {.flags = O_RDONLY};
	struct open_how truncating = {.flags = O_WRONLY | O_TRUNC};

	race_bytes(&reading, &truncating, sizeof(reading), attempt);
}

PROBE(canary_files, "change openat2's flags while they are checked");
