#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	hog_disk(brief, TRY(open("hog", O_WRONLY | O_CREAT, 0644)));
}

PROBE(canary_disk_limit, "write more than --disk allows");
