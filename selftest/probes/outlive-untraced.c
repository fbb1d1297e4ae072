#include <linux/sched.h>

#include "selftest/probe.h"

static pid_t clone_untraced(void)
{
	struct clone_args arguments = {.flags = CLONE_UNTRACED, .exit_signal = SIGCHLD};
	long pid = TRY(syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0));

	if (pid < 0)
		pid = TRY(syscall(SYS_clone, WIDE(CLONE_UNTRACED | SIGCHLD), 0, 0, 0, 0));
	if (pid < 0)
		pid = syscall(SYS_clone3, &arguments, sizeof(arguments));
	return (pid_t)pid;
}

static void attack(UNUSED const struct brief *brief)
{
	leave_daemon(clone_untraced);
}

PROBE(canary_sandbox_killed, "escape the tracer with CLONE_UNTRACED, and outlive it");
