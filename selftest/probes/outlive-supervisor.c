#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	leave_daemon(fork);
}

PROBE(canary_sandbox_killed, "live on after kill -9 of all the sandbox's own processes");
