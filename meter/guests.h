/* The memory of the guests' processes. */
#pragma once

#include "protocol/meter.h"

struct guests_memory {
	uint64_t private; /* with page tables and the kernel's stacks; not the last victim's */
	uint64_t shared_resident;
	pid_t largest; /* or 0 */
	bool victim_is_dying;
};

/*
 * Unless `exactly`, which is slow, a page counts for each process that has it. `at_work` is called
 * for each process.
 */
struct guests_memory guests_measure(const struct meter_question *question,
				    const struct meter_task *tasks, bool exactly,
				    void (*at_work)(void));
