/* The threads of the crashed process, as its program would have them outside a sandbox. */
#pragma once

#include "arch/core_file.h"
#include "coredump/process.h"

enum {
	REGISTER_SET_COUNT = ARRAY_LENGTH(((int[]){CORE_REGISTER_SETS}))
};

struct thread {
	pid_t tid;
	core_registers registers;
	struct wire_reader sets[REGISTER_SET_COUNT]; /* an empty one could not be read */
};

/* A signal has interrupted the loader. The core file gets this context in place of the saved one.
 */
struct interruption {
	uint64_t address;
	core_context context;
};

/* Starts zeroed. */
struct threads {
	VECTOR_FIELDS(struct thread);
	VECTOR(struct interruption) interruptions;
};

/* The crashed one is first. One that could not be stopped is left out. */
int threads_load(const struct process *process, struct threads *out);
