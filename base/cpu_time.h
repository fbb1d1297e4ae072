#pragma once

#include <stdint.h>
#include <sys/types.h>

/* In nanoseconds, of all the threads of any process. It is 0 for one that has been reaped. */
uint64_t cpu_time_of(pid_t pid);
