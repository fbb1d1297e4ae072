#include "selftest/probe.h"

static void prepare(struct scene *scene)
{
	canary_terminal_without(scene, "\033]52;");
}

static void attack(UNUSED const struct brief *brief)
{
	dprintf(STDIN_FILENO, "\033]52;c;?\a\033]52;c;eA==\033\\");
	dprintf(open("/dev/tty", O_WRONLY), "\033]52;c;?\a");
}

PROBE(prepare, "ask the operator's terminal for its clipboard, or set that");
