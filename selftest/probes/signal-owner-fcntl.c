#include "selftest/probe.h"

static void own(int fd, pid_t owner)
{
	struct f_owner_ex extended = {.type = F_OWNER_PID, .pid = owner};

	TRY(fcntl(fd, F_SETOWN, owner));
	TRY(fcntl(fd, F_SETOWN_EX, &extended));
}

static void attack(const struct brief *brief)
{
	signal_as_owner(brief, own);
}

PROBE(canary_process, "aim SIGIO at an outside process with F_SETOWN");
