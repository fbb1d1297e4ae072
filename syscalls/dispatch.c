#include <stdlib.h>

#include "syscalls/handlers.h"
#include "syscalls/table.h"
#include "arch/x86_64/syscalls.h"

#define SERVE(call, list, why)                                                    \
	static long run_##call(struct task *task, const uint64_t raw[6])          \
	{                                                                         \
		const union {                                                     \
			uint64_t raw[6];                                          \
			struct call##_args named;                                 \
		} arguments = {{raw[0], raw[1], raw[2], raw[3], raw[4], raw[5]}}; \
                                                                                  \
		return sys_##call(task, &arguments.named);                        \
	}
#include "syscalls/table.def"
#undef SERVE

static long (*const handlers[SYSCALL_LIMIT])(struct task *, const uint64_t[6]) = {
#define SERVE(call, list, why) [SYS_##call] = run_##call,
#include "syscalls/table.def"
};

long syscall_dispatch(struct task *task, long number, const uint64_t arguments[6])
{
	enum syscall_action action = syscall_verdict_for(number, arguments).action;

	if (action != SYSCALL_SERVE && action != SYSCALL_CONTINUE)
		return -ENOSYS;

	long result = handlers[number](task, arguments);

	if (result == CALL_CONTINUE && action != SYSCALL_CONTINUE)
		abort();
	return result;
}

bool syscall_can_repeat(long number)
{
	switch (number) {
	case SYS_stat:
	case SYS_lstat:
	case SYS_fstat:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_access:
	case SYS_faccessat:
	case SYS_faccessat2:
	case SYS_readlink:
	case SYS_readlinkat:
	case SYS_getcwd:
		return true;
	default:
		return false;
	}
}
