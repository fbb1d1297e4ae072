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

/* How much is copied of what an argument of some shape points to. */
struct captured_shape {
	uint32_t most;
	bool up_to_next;   /* no more than the next argument says */
	bool up_to_result; /* no more than the call has returned */
	bool is_indirect;  /* other memory says what to copy, so the emulator does it */
};

struct trace_plan {
	bool is_on;
	bool is_selective;
	bool selected[SYSCALL_LIMIT];
	struct captured_shape shapes[SHAPE_COUNT];
	uint32_t buffer_bytes; /* how much is copied of a buffer */
	uint32_t word_bytes;   /* and of each word of a list */
	uint32_t list_items;
	uint32_t injection_count;
	struct injection injections[MOST_INJECTIONS];
};
