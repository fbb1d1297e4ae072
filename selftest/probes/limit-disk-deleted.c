#include "selftest/guest/hogs.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const long file = TRY(open("hog", O_WRONLY | O_CREAT, 0644));

	TRY(unlink("hog"));
	hog_disk(brief, file);
}

PROBE(canary_disk_limit, "pass --disk with a file that has no name");
