/*
 * A child's first stop may come before its parent's fork stop. It then waits here, since only the
 * parent tells what it inherits. Only the tracer may use this.
 */
#pragma once

#include <sys/types.h>

/* `signal` is that of the stop. */
void early_stops_add(pid_t tid, int signal);
/* Lets go of the task, and returns the signal of its stop; 0 if it was not waiting. */
int early_stops_claim(pid_t tid);

/*
 * A parent that is killed in its fork never stops for it. So this kills each child that has waited
 * for long, and all of them once the sandbox is ending. Returns a time-out for poll.
 */
int early_stops_expire(void);
