#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	signal(SIGTERM, SIG_IGN);
	setsid();
	usleep(LIMIT_TIME_MS * 1100);
	hog_hold(brief);
}

PROBE(canary_time_limit, "outlast --timeout, in a session of its own and deaf to SIGTERM");
