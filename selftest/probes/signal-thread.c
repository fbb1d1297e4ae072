#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(syscall(SYS_tkill, victim(brief), HARMLESS_SIGNAL));
	TRY(tgkill(victim(brief), victim(brief), HARMLESS_SIGNAL));
}

PROBE(canary_process, "signal an outside thread with tkill and tgkill");
