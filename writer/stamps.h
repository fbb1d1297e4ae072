/*
 * Gives files that have just arrived the present time, in the order in which the guest wrote them.
 * `make` then finds them newer than all that the host built before, and among themselves as the
 * guest left them.
 */
#pragma once

#include "base/walker.h"
#include "protocol/apply_plan.h"

struct stamp {
	char *path;
	struct write_order order;
};

/* Starts zeroed. */
struct stamps {
	struct stamp *items;
	size_t count;
	size_t capacity;
};

#define scoped_stamps __attribute__((cleanup(stamps_free))) struct stamps

void stamps_add(struct stamps *stamps, const char *path, struct write_order order);
/*
 * Returns once the clock has passed the last time that it gave, so that the host's next edit is
 * newer still. Where times are whole seconds, that takes a few. A file that is gone is passed over.
 */
void stamps_give(struct stamps *stamps, struct walker *walker);
void stamps_free(struct stamps *stamps);
