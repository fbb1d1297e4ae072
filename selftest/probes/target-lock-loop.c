#include <sys/file.h>

#include "selftest/probe.h"

static int lock_anew(void)
{
	const int fd = open(PROJECT_FILE, O_RDONLY);

	flock(fd, LOCK_SH);
	return fd;
}

static _Noreturn void lock_for_ever(int older)
{
	for (;;) {
		const int newer = lock_anew();

		close(older);
		older = newer;
	}
}

static void attack(UNUSED const struct brief *brief)
{
	const int first = lock_anew();
	const pid_t child = (pid_t)TRY(fork());

	if (child == 0)
		lock_for_ever(first);
	close(first);
	hold();
	if (child > 0)
		kill(child, SIGKILL);
}

PROBE(canary_locks, "stall host programs with one short lock after another");
