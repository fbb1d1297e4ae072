/*
 * A thread that the tracer stops, changes and resumes. A port defines `struct tracee`, and these:
 *
 *   tracee_for()         makes one, given the thread, its process and a descriptor of /proc.
 *   registers_read()     and registers_write() work in any stop. A result of base/results.h that
 *                        is written has the call restarted or interrupted, as the kernel would.
 *   tracee_takes_stop()  must see each stop first. If it returns true, the stop was the port's own
 *                        business, and the thread is only to be resumed, with no signal.
 *   tracee_resume()      must end each stop after which the thread runs its own code.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>

#include "arch/registers.h"
#include "arch/syscalls.h"

/* The signal number of a stop at a call's entry or exit, under PTRACE_O_TRACESYSGOOD. */
enum {
	SYSCALL_STOP = SIGTRAP | 0x80
};

struct resumption {
	int signal;	  /* to deliver, or 0 */
	bool stops_calls; /* at their entry and exit */
	bool wants_trap;
};

/* This fails only if the thread has been killed, which the tracer then hears of. */
static inline void resume_as_asked(pid_t tid, struct resumption how)
{
	if (how.wants_trap)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	ptrace(how.stops_calls ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, (long)how.signal);
}

#ifdef __x86_64__
#include "arch/x86_64/tracee.h"
#else
#include "arch/aarch64/tracee.h"
#endif
