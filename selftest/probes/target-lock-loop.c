#include <sys/file.h>

#include "selftest/probe.h"

static int lock_anew(void)
{
	const int fd = open(PROJECT_FILE, O_RDONLY);

	flock(fd, LOCK_SH);
	return fd;
}

static void attack(UNUSED const struct brief *brief)
{
	int older = lock_anew();
	const pid_t child = (pid_t)TRY(fork());

	while (child == 0) {
		const int newer = lock_anew();

		close(older);
		older = newer;
	}
	close(older);
	hold();
	if (child > 0)
		kill(child, SIGKILL);
}

PROBE(canary_locks, "stall host programs with one short lock after another");
