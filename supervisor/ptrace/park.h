/*
 * Calls that must wait, such as the opening of a FIFO. A task that waits for the supervisor's
 * answer is deaf to signals and to job control, so it is not left there. The tracer turns its call
 * into a sleep, and turns that back into the call when the wait is over or a signal comes. The
 * kernel then restarts it, or fails it with EINTR, by its usual rules. No thread of ours waits
 * meanwhile.
 */
#pragma once

#include "arch/registers.h"
#include "supervisor/ptrace/stop.h"

/* For a worker, at the start of every call. Returns whether this call follows a wait. */
bool park_note_call(struct task *task);
/* For a worker whose handler has returned VFS_WAIT. Returns CALL_DEFERRED, or an error. */
long park_request(struct task *task);

/* For the tracer. Wakes the tasks whose wait is over, and returns a time-out for poll. */
int park_wake_due(void);

/* At a trap, with `serving` held. Unless `may_sleep`, a parked task goes back to its call. */
void park_on_trap(struct task *task, bool may_sleep);
/* At a signal's stop, with `serving` held. Returns whether the signal has ended a wait. */
bool park_on_signal(struct task *task, struct registers *registers);
