/* Reads what the guests use, from the kernel's accounts. */
#pragma once

#include "supervisor/guest/task.h"

/* In nanoseconds: of one process, and of the guests that are alive. */
uint64_t usage_cpu_time_of(pid_t pid);
uint64_t usage_cpu_time(void);

uint64_t usage_host_shared_memory(void);

struct memory_question {
	uint64_t in_files;	     /* of /dev/shm */
	uint64_t host_shared_before; /* before the guests started */
	bool exactly;		     /* else a page counts for each process that has it */
};

/* Bytes that only swap could free: private pages, page tables and shared memory. */
uint64_t usage_memory(struct memory_question question);
