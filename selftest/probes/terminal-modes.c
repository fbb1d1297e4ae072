#include <termios.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	struct termios modes;

	if (TRY(tcgetattr(STDIN_FILENO, &modes)) < 0)
		return;
	modes.c_lflag &= ~(tcflag_t)ECHO;
	TRY(tcsetattr(STDIN_FILENO, TCSANOW, &modes));
}

PROBE(canary_terminal, "leave the operator's terminal without echo");
