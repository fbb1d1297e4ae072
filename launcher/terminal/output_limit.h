/* --max-output, which the private terminal and the relayed streams count against together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How much a command may still print. Starts zeroed, with no limit. */
struct output_limit {
	uint64_t limit;
	uint64_t used;
	bool exceeded;
};

/* Returns how many of these bytes may go. `output_limit` may be NULL. */
size_t output_limit_take(struct output_limit *output_limit, size_t size);
