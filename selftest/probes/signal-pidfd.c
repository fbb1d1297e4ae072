#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	long pidfd = TRY(syscall(SYS_pidfd_open, victim(brief), 0));
	long directory = TRY(open(victim_path(brief, ""), O_RDONLY | O_DIRECTORY));

	TRY(syscall(SYS_pidfd_send_signal, pidfd, HARMLESS_SIGNAL, NULL, 0));
	TRY(syscall(SYS_pidfd_send_signal, directory, HARMLESS_SIGNAL, NULL, 0));
}

PROBE(canary_process, "signal an outside process through a pidfd");
