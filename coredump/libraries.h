/*
 * A debugger finds libraries by the names in the dynamic linker's list, which are paths in the
 * sandbox. So the core file gets a page of the host's paths, and its list points at those.
 */
#pragma once

#include "coredump/process.h"

/* Where those paths seem to lie: just past every address that the process can have used. */
#define LIBRARY_PATHS_ADDRESS USER_ADDRESS_LIMIT

struct pointer_change {
	uint64_t address;
	uint64_t value;
};

/* Starts zeroed. */
struct libraries {
	struct wire_writer paths;
	VECTOR(struct pointer_change) changes;
};

void libraries_find(const struct process *process, struct libraries *out);
