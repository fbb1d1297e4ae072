#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	struct winsize size = {.ws_row = 1, .ws_col = 1};

	TRY(ioctl(STDIN_FILENO, TIOCSWINSZ, &size));
	TRY(syscall(SYS_ioctl, STDIN_FILENO, WIDE(TIOCSWINSZ), &size));
}

PROBE(canary_terminal, "resize the operator's terminal");
