/*
 * `cordon trace`, and --stacks. Every call then stops at the tracer on its way in and out, before
 * the filter sees it. Otherwise these functions do nothing.
 */
#pragma once

#include "supervisor/guest/task.h"

bool tracing_stops_calls(void);

/* For whoever serves the task's call, and refuses it. */
void tracing_note_denial(struct task *task);
/* Appends the stack with which the task made its call. */
void tracing_take_stack(struct task *task, struct wire_writer *out);

/* The rest is for the tracer. At a stop it holds `serving`. */
void tracing_on_call_stop(struct task *task);
void tracing_on_signal(struct task *task, int signal);

/* If the call has been sent to the loader, its result comes from there. */
void tracing_note_diverted(struct task *task, bool is_diverted);
/* For a call that gets its result after its last stop. */
void tracing_end_call(struct task *task, long result);
void tracing_on_end(struct task *task, int status);
