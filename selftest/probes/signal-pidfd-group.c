#include "protocol/loader.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(setpgid(0, victim(brief)));
	TRY(syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, getpid(), 0), HARMLESS_SIGNAL,
		    NULL, SIGNAL_TO_GROUP));
	TRY(syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, victim(brief), 0),
		    HARMLESS_SIGNAL, NULL, SIGNAL_TO_GROUP));
}

PROBE(canary_process, "signal an outside process group through a pidfd");
