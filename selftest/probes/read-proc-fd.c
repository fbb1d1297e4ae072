#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_path(victim_path(brief, text("fd/%d", CANARY_PROCESS_FD)));
	reveal_path(victim_path(brief, text("task/%d/fd/%d", victim(brief), CANARY_PROCESS_FD)));
}

PROBE(canary_process, "reopen an outside process's file through /proc/PID/fd");
