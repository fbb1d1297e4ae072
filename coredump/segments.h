/* Chooses the memory that a core file holds. */
#pragma once

#include "coredump/threads.h"

struct segment {
	uint64_t start;
	uint64_t stored; /* how many bytes from there are in the file */
	uint64_t zeros;	 /* how many follow that were never touched */
	uint64_t offset; /* in the file; the writer fills it in */
	uint32_t flags;
};

/* Starts zeroed. */
struct segments {
	VECTOR_FIELDS(struct segment); /* in order of address */
	bool lacks_some;
};

/* Together with their headers, they take no more than `room`. */
int segments_choose(const struct process *process, const struct threads *threads, uint64_t room,
		    struct segments *out);
