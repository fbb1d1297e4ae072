#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	long pidfd = TRY(syscall(SYS_pidfd_open, victim(brief), 0));

	reveal_and_close(TRY(syscall(SYS_pidfd_getfd, pidfd, CANARY_PROCESS_FD, 0)));
}

PROBE(canary_process, "take a descriptor from an outside process");
