/*
 * Gives files that have just arrived the present time, in the order in which the guest wrote them.
 * `make` then finds them newer than all that the host built before, and among themselves as the
 * guest left them.
 */
#pragma once

#include "review/merged.h"

/* Zeroed, it is that of a file that is to keep its time. */
struct write_order {
	uint64_t time;	 /* nanoseconds */
	uint64_t serial; /* tells apart the files of one tick of the clock */
};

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

struct write_order write_order_of(const struct merged_file *file);

void stamps_add(struct stamps *stamps, const char *path, struct write_order order);
/*
 * Returns once the clock has passed the last time that it gave, so that the host's next edit is
 * newer still. Where times are whole seconds, that takes a few. A file that is gone is passed over.
 */
void stamps_give(struct stamps *stamps, struct walker *walker);
void stamps_free(struct stamps *stamps);
