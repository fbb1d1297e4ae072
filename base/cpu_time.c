#include "base/cpu_time.h"

#include "base/monotonic.h"

uint64_t cpu_time_of(pid_t pid)
{
	const unsigned by_scheduler = 2; /* as clock_getcpuclockid(3) makes it, with no call */

	return clock_ns((clockid_t)(~(unsigned)pid << 3 | by_scheduler));
}
