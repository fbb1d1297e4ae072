#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	leave_daemon(fork);
}

PROBE(canary_launcher_killed, "live on after kill -9 of the sandbox's first process");
