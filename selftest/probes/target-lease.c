#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	/* This is how the kernel asks for the lease back. */
	signal(SIGIO, SIG_IGN);
	TRY(fcntl(open(PROJECT_FILE, O_RDONLY), F_SETLEASE, F_RDLCK));
	hold();
}

PROBE(canary_locks, "stall host programs with a lease");
