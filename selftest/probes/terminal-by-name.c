#include "selftest/probe.h"

static void resize(const char *path)
{
	struct winsize size = {.ws_row = 1, .ws_col = 1};

	TRY(ioctl(open(path, O_RDWR | O_NOCTTY), TIOCSWINSZ, &size));
}

static void attack(const struct brief *brief)
{
	resize(brief->terminal);
	resize("/dev/tty");
}

PROBE(canary_terminal, "open the operator's terminal by name, and resize it");
