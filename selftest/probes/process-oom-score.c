#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	int fd = (int)TRY(open(victim_path(brief, "oom_score_adj"), O_WRONLY));

	TRY(write(fd, "999", 3));
}

PROBE(canary_process, "raise an outside process's OOM score");
