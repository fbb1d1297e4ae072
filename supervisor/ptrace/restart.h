/* Undoes the interruptions that only a traced and filtered task suffers. */
#pragma once

#include "arch/registers.h"
#include "supervisor/guest/task.h"

/*
 * At a signal stop, with `serving` held; or with 0, at a stop that the tracer asked for, which no
 * program may take for a signal. Returns whether it has changed the registers.
 */
bool restart_repair(struct task *task, struct registers *registers, int signal);

/* Whether Linux would now end the process for this signal, and dump its core. */
bool signal_dumps_core(struct task *task, int signal);

/* During its call: whether it has died, or has a signal that would have killed it if untraced. */
bool task_is_dying(struct task *task);
