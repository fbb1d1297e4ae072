/*
 * `cordon trace`, and --stacks. Every call then stops at the tracer on its way in and out, before
 * the filter sees it. For the tracer alone; these do nothing otherwise.
 */
#pragma once

#include "supervisor/guest/task.h"

static inline bool tracing_stops_calls(const struct sandbox *sandbox)
{
	return sandbox->plan->trace.is_on || host_fd_valid(sandbox->plan->unwinder);
}

/* With `serving` held. */
void tracing_on_call_stop(struct task *task);
void tracing_on_signal(struct task *task, int signal);

/* For a call that gets its result after its last stop. */
void tracing_end_call(struct task *task, long result);
void tracing_on_end(struct task *task, int status);
