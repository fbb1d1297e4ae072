/*
 * Keeps a guest that makes call after call on one core with the supervisor. Handing over a
 * descriptor and every ptrace stop would otherwise wake an idle core twice, which in a virtual
 * machine costs more than all the rest.
 *
 * The tasks stay pinned only for a moment, so that the scheduler can move them. They are one task
 * and a line of its descendants, and any sign that two could run at once unpins them. Guests never
 * see their narrowed affinity.
 */
#pragma once

#include "supervisor/guest/task.h"

/* Returns how many cores the supervisor may use. With only one, or under --no-cache, the other
 * functions do nothing. */
unsigned affinity_start(void);

/* By one thread that serves no calls. What becomes of its affinity is the operator's doing. */
void affinity_stay_unpinned(void);

/* By a worker, before it serves the call. */
void affinity_note_call(struct task *task);
/* While serving a call that makes a task. */
void affinity_before_clone(struct task *parent);
/* Before an affinity is read: nothing is pinned for a while. Before one is set: never again. */
void affinity_suspend(bool for_good);

/* The rest is for the tracer. */
void affinity_after_clone(struct task *parent, pid_t child);
/* A thread has taken over this id by an exec. */
void affinity_after_takeover(pid_t pid);
/* Unpins the tasks when their time is up. Returns a time-out for poll. */
int affinity_service(void);
