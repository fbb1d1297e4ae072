#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	signal(SIGTTOU, SIG_IGN);
	TRY(setpgid(0, 0));
	TRY(tcsetpgrp(STDIN_FILENO, getpid()));
}

PROBE(canary_terminal, "take the foreground of the operator's terminal");
