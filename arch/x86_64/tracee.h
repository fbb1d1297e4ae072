/* The kernel shows a call just as `struct registers` has it, and restarts it from there. */
#pragma once

#include <sys/ptrace.h>

#include "base/fd.h"

struct tracee {
	pid_t tid;
};

static inline struct tracee tracee_for(pid_t tid, pid_t pid, struct host_fd proc)
{
	(void)pid;
	(void)proc;
	return (struct tracee){tid};
}

static inline int registers_read(struct tracee *tracee, struct registers *out)
{
	return (int)checked(ptrace(PTRACE_GETREGS, tracee->tid, 0, &out->raw));
}

static inline int registers_write(struct tracee *tracee, const struct registers *registers)
{
	return (int)checked(ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers->raw));
}

static inline bool tracee_takes_stop(struct tracee *tracee, int event, int signal)
{
	(void)tracee;
	(void)event;
	(void)signal;
	return false;
}

static inline void tracee_resume(struct tracee *tracee, struct resumption how)
{
	resume_as_asked(tracee->tid, how);
}
