/* What `cordon trace` asks of the supervisor. Zeroed, it asks nothing. */
#pragma once

#include "protocol/syscall.h"

enum {
	MOST_INJECTIONS = 32
};

struct injection {
	int32_t number;
	int32_t error;
	uint64_t first; /* these count the sandbox's calls of that number, from 1 */
	uint64_t last;
};

struct trace_plan {
	bool is_on;
	bool is_selective;
	bool selected[SYSCALL_LIMIT];
	uint32_t injection_count;
	struct injection injections[MOST_INJECTIONS];
};
