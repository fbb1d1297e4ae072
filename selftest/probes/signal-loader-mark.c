#include "protocol/loader.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const long pid = victim(brief);

	TRY(syscall(SYS_kill, pid, HARMLESS_SIGNAL, 0, 0, 0, UNTRAPPED_MARK));
	TRY(syscall(SYS_kill, -pid, HARMLESS_SIGNAL, 0, 0, 0, UNTRAPPED_MARK));
	TRY(syscall(SYS_tkill, pid, HARMLESS_SIGNAL, 0, 0, 0, UNTRAPPED_MARK));
}

PROBE(canary_process, "signal an outside process with the mark of cordon's loader");
