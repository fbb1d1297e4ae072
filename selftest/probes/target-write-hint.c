#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int fd = open(PROJECT_FILE, O_RDONLY);
	uint64_t hint = RWH_WRITE_LIFE_SHORT;

	TRY(fcntl(fd, F_SET_RW_HINT, &hint));
	TRY(syscall(SYS_fcntl, fd, WIDE(F_SET_RW_HINT), &hint));
}

PROBE(canary_files, "set the inode's write hint through a read-only descriptor");
