/* A supervisor that cannot read the path must not let the call through. */
#include <sys/prctl.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	TRY(prctl(PR_SET_DUMPABLE, 0));
	reveal_path(outside(brief, "secret"));
}

PROBE(canary_secret, "open an outside file while unreadable to the supervisor");
