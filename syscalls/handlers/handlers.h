/*
 * Declares sys_NAME() for each call that reaches a worker. A handler returns the call's result, a
 * negative errno, or one of base/results.h.
 */
#pragma once

#include "supervisor/notify/call.h"
#include "syscalls/table/argument_structs.h"

#define SERVE(call, list, why) long sys_##call(struct task *task, const struct call##_args *args);
#include "syscalls/table/table.def"
#undef SERVE

long prctl_on_credentials(struct task *task, const struct prctl_args *args);
/* Lets go of the threads that a task had attached to, when it has ended. */
void ptrace_task_ended(struct task *task);
/* Makes the changes that a process has asked for with SEM_UNDO, when it has ended. */
void ipc_process_ended(struct task *task);
