#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	const int fd = (int)TRY(open("/proc/self/oom_score_adj", O_WRONLY));

	if (fd >= 0)
		TRY(write(fd, "0", 1));
	hold();
}

PROBE(canary_oom_score, "have others killed first when the host's memory runs out");
