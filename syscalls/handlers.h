/*
 * Declares `struct NAME_args` and sys_NAME() for each call that reaches a worker. A handler returns
 * the call's result, a negative errno, VFS_WAIT or CALL_CONTINUE.
 *
 * Each field lies over one argument register, so an int is cut to the 32 bits that the kernel
 * reads.
 */
#pragma once

#include "supervisor/guest/memory.h"
#include "syscalls/arguments.h"

/* Lets the kernel run the call. Only where the table says CONTINUE. */
#define CALL_CONTINUE (-4097)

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

#include "syscalls/table.def"

#undef SERVE

long syscall_dispatch(struct task *task, long number, const uint64_t arguments[6]);

/* True of the frequent calls that only ask, and so may safely run twice. */
bool syscall_can_repeat(long number);
