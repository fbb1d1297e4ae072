/* What cordon's own processes have come to use since the first look at them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct own_usage {
	uint64_t private;
	uint64_t shared;
	uint64_t helpers_cpu_time; /* in nanoseconds, of all but the supervisor */
};

struct own_usage own_measure(pid_t supervisor);
