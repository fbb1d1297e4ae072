/*
 * Keeps a thread in a ptrace stop, and injects system calls into it. An injected call passes the
 * thread's filter and has its authority, so nothing but the thread itself depends on it.
 *
 * Only the tracer may use this. Nothing here waits: the thread gets there over the tracer's next
 * turns, for as long as suspend_is_pending() is true.
 */
#pragma once

#include <signal.h>

#include "arch/registers.h"
#include "supervisor/ptrace/stop.h"

/* Who wants a thread suspended. It runs again once nobody does. */
enum suspend_reason {
	SUSPEND_FOR_REQUEST = 1 << 0,	  /* its own call has made a tracer request */
	SUSPEND_FOR_REPLACEMENT = 1 << 1, /* a descriptor of its process is being replaced */
	SUSPEND_FOR_GUEST = 1 << 2,	  /* another guest has attached to it */
	SUSPEND_FOR_PAUSE = 1 << 3,	  /* the whole sandbox is being paused */
	SUSPEND_FOR_CRASH = 1 << 4,	  /* its process has crashed, and a core file is written */
};

/*
 * Asks it to stop. Returns false if it is in the middle of an exec, or has not run the loader. A
 * pause injects no call, and so needs no loader.
 */
bool suspend_begin(struct task *task, enum suspend_reason reason);
/* Takes the reason away. If that was the last, the thread goes on as it was. */
void suspend_end(struct task *task, enum suspend_reason reason);

/* Any thread may ask this. */
bool suspend_is_wanted(const struct task *task, enum suspend_reason reason);
/* Whether it has yet to reach its trap, or to finish an injected call. */
bool suspend_is_pending(const struct task *task);
bool task_is_suspended(const struct task *task);

/* Has a suspended thread make a call, during which its signals wait. */
void inject_call(struct task *task, long number, const uint64_t arguments[6]);
/* Returns the result of that call, or -ESRCH if the thread has not made it. */
long inject_result(const struct task *task);

/* Ends the call that the thread was suspended in with this result. */
void suspend_set_result(struct task *task, long result);
/* Has the thread run `code` and then make that call again. Returns the result to end it with. */
long suspend_divert(struct task *task, uint64_t code);
/* The registers with which the thread went on after the latest of these changes. */
const struct registers *suspend_saved_registers(const struct task *task);

/* At any stop, with `serving` held. Returns whether the stop has been dealt with. */
bool suspend_on_stop(struct task *task, int event, int signal);
