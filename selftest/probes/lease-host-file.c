#include <sys/prctl.h>

#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const struct lock_log log = {1, {{0, INT64_MAX, F_WRLCK}}};
	const int lease = prctl(LOCK_LEASE_REQUEST, open(PROJECT_FILE, O_RDONLY));

	stub_forge_log(lease, &log);
	stub_recall_and_hold(brief);
	/* The host cannot see a lease that has locked nothing yet, but that must not count as held.
	 */
	insist(brief, lease < 0);
}

PROBE(canary_supervisor, "get a lease on the locks of a host's file");
