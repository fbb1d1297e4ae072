/* A seccomp filter for a helper. A program that uses it links libseccomp. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

struct allowed_call {
	int number;
	bool is_conditional; /* only where `argument`, counted from 0, equals `value` */
	unsigned argument;
	uint64_t value;
};

#define ALLOW_CALL(call)             \
	{                            \
		.number = SYS_##call \
	}
#define ALLOW_CALL_IF(call, argument, value)      \
	{                                         \
		SYS_##call, true, argument, value \
	}

/* From now on every other call fails with EPERM. */
int call_filter_load(const struct allowed_call calls[], size_t count);
