/* What `cordon trace` asks of the supervisor. Zeroed, it asks nothing. */
#pragma once

#include "protocol/syscall.h"

enum {
	MOST_INJECTIONS = 32,
	/* Of one argument. With a path and a stack, that still fits an event's tail. */
	MOST_CAPTURED_BYTES = 33 << 10,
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
	bool shows_memory[SYSCALL_LIMIT][2]; /* before the call, and after it has succeeded */
	uint32_t buffer_bytes;		     /* how much is copied of a buffer */
	uint32_t word_bytes;		     /* and of each word of a list */
	uint32_t list_items;
	uint32_t injection_count;
	struct injection injections[MOST_INJECTIONS];
};
