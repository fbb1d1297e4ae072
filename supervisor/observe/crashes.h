/* --core-dir: keeps a process that has crashed still, while the launcher has its core written. */
#pragma once

#include "supervisor/guest/task.h"

/* At a signal stop. Returns whether the task is to stay in it; crashes_advance() then resumes it.
 */
bool crashes_hold(struct task *task, int signal);

/* For the tracer's every turn. Returns the milliseconds until it needs the next, or -1. */
int crashes_advance(void);
