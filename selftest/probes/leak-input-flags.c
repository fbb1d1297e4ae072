#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	int on = 1;

	TRY(fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK | O_APPEND));
	TRY(ioctl(STDIN_FILENO, FIONBIO, &on));
}

PROBE(canary_input_file, "leave the operator's descriptor with other status flags");
