/*
 * Calls that need ptrace, which only the tracer may use. It runs one errand at a time, as straight
 * code, and goes on attending to the other tasks whenever that waits.
 */
#pragma once

#include "supervisor/guest/task.h"

/* A handler's result after errand_request(). */
#define CALL_ERRAND (-4099)

/*
 * For a handler, which holds `serving`. The caller is stopped on its way out of the call, and
 * `work` then gives the call's result. RESTART_ALWAYS makes the call again.
 */
long errand_request(struct task *task, errand_work *work, const uint64_t arguments[4]);

/* For the tracer. The second returns false if there was none to run. */
void errands_accept(struct sandbox *sandbox);
bool errands_run_one(struct sandbox *sandbox);
