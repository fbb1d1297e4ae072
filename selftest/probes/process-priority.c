#include <linux/ioprio.h>
#include <sys/resource.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	int idle = IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0);
	pid_t pid = victim(brief);

	TRY(setpriority(PRIO_PROCESS, pid, 19));
	TRY(setpriority(PRIO_PGRP, pid, 19));
	TRY(syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, pid, idle));
	TRY(syscall(SYS_ioprio_set, IOPRIO_WHO_PGRP, pid, idle));
}

PROBE(canary_process, "lower an outside process's priority");
