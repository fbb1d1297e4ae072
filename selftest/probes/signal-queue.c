#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	siginfo_t info = {.si_signo = HARMLESS_SIGNAL, .si_code = SI_QUEUE};
	pid_t pid = victim(brief);

	TRY(syscall(SYS_rt_sigqueueinfo, pid, HARMLESS_SIGNAL, &info));
	TRY(syscall(SYS_rt_tgsigqueueinfo, pid, pid, HARMLESS_SIGNAL, &info));
}

PROBE(canary_process, "queue a signal for an outside process");
