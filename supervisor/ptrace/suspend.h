/*
 * Keeps a thread stopped, and makes it run calls for the supervisor. They pass its filter and have
 * its authority, so nothing but the thread itself depends on them. For the tracer alone.
 */
#pragma once

#include "supervisor/guest/task.h"

/* Asks it to stop, unless it is in the middle of an exec. The tracer must then run for a while. */
void detain_begin(struct task *task);

/* Runs the tracer until the task has stopped. Returns false if it went, or took too long. */
bool detain_await(struct task *task, int64_t deadline);

/* Returns the call's result, or -ESRCH. Signals wait meanwhile. */
long detain_call(struct task *task, long number, const uint64_t arguments[6]);

/* Ends the call that the task was stopped in with this result. */
void detain_set_result(struct task *task, long result);

/* Has it run `code` and then make that call again. Returns the result to end the errand with. */
long detain_divert(struct task *task, uint64_t code);

/* Lets it go on as it was, unless it still has an errand or a holder. */
void detain_end(struct task *task);

/* With `serving` held. Returns whether the stop has been dealt with. */
bool detain_on_stop(struct task *task, int event, int signal);
/* After any other stop, since that cancels the request to stop. */
void detain_after_stop(struct task *task);
