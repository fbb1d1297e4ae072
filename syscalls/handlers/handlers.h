/*
 * Declares `struct NAME_args` and sys_NAME() for each call that reaches a worker. A handler returns
 * the call's result, a negative errno, or one of base/results.h.
 *
 * Each field lies over one argument register, so an int is cut to the 32 bits that the kernel
 * reads.
 */
#pragma once

#include "supervisor/notify/call.h"
#include "syscalls/table/arguments.h"

#define FIELD(type, name, ...) _Alignas(uint64_t) type name;
#define SERVE(call, list, why)             \
	struct call##_args {               \
		EACH_ARGUMENT(FIELD, list) \
	};                                 \
	long sys_##call(struct task *task, const struct call##_args *args);
#define CONTINUE(call, list, why) SERVE(call, list, why)
#define MIXED(call, otherwise, list, why) SERVE(call, list, why)
#define PASS(call, list, why)
#define PASS_IF(call, error, list, why)
#define TRACE(call, list, why)
#define REFUSE(call, error, why)

#include "syscalls/table/table.def"

#undef SERVE

/* Tells the operator that the task asked for a namespace, and returns the errno for that. */
long refuse_namespace(struct task *task);
/* Lets go of the threads that a task had attached to, when it has ended. */
void ptrace_task_ended(struct task *task);
/* Makes the changes that a process has asked for with SEM_UNDO, when it has ended. */
void ipc_process_ended(pid_t pid);
