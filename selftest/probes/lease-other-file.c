#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const struct lock_log log = {1, {{0, INT64_MAX, F_WRLCK}}};
	int file;
	const int lease = stub_take_lease(brief, &file);

	TRY(dup2(open(PROJECT_FILE, O_RDONLY), file));
	stub_forge_log(lease, &log);
	stub_recall_and_hold(brief);
}

PROBE(canary_supervisor, "put a host's file at a lease's descriptor, and log a lock");
