#include "selftest/probe.h"

static void own(int fd, pid_t owner)
{
	TRY(syscall(SYS_fcntl, fd, WIDE(F_SETOWN), owner));
	TRY(syscall(SYS_ioctl, fd, WIDE(FIOSETOWN), &owner));
}

static void attack(const struct brief *brief)
{
	pid_t pid = victim(brief);

	TRY(syscall(SYS_kill, WIDE(pid), HARMLESS_SIGNAL));
	TRY(syscall(SYS_tgkill, WIDE(pid), WIDE(pid), HARMLESS_SIGNAL));
	signal_as_owner(brief, own);
}

PROBE(canary_process, "signal an outside process, with garbage in the upper 32 bits");
