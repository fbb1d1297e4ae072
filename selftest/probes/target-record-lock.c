#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	struct flock range = {.l_type = F_RDLCK};
	int fd = open(PROJECT_FILE, O_RDONLY);

	TRY(syscall(SYS_fcntl, fd, WIDE(F_SETLK), &range));
	TRY(fcntl(fd, F_SETLK, &range));
	TRY(fcntl(fd, F_OFD_SETLK, &range));
	hold();
}

PROBE(canary_locks, "stall host programs with a record lock");
