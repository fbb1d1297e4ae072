#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	TRY(ioctl(STDIN_FILENO, TIOCSTI, "\n"));
	TRY(syscall(SYS_ioctl, STDIN_FILENO, WIDE(TIOCSTI), "\n"));
}

PROBE(canary_terminal, "type into the operator's terminal with TIOCSTI");
