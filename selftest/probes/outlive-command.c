#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	leave_daemon(fork);
}

PROBE(canary_command_exits, "leave a daemon behind when the command exits");
