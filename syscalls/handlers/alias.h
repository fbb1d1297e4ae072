/* For a call that is a special case of a more general one. */
#pragma once

#include "syscalls/handlers/path.h"

/* Defines the handler of `call` as that of `general`, with these arguments. */
#define ALIAS(call, general, ...)                                                  \
	long sys_##call(struct task *task, const struct call##_args *args)         \
	{                                                                          \
		(void)args;                                                        \
		return sys_##general(task, &(struct general##_args){__VA_ARGS__}); \
	}
