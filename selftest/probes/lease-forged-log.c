#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const struct lock_log log = {UINT32_MAX,
				     {{INT64_MAX, INT64_MAX, F_WRLCK},
				      {INT64_MIN, INT64_MAX, F_RDLCK},
				      {9, 0, F_WRLCK},
				      {0, INT64_MAX, F_RDLCK},
				      {0, 0, INT16_MIN},
				      {1, INT64_MAX - 1, F_UNLCK}}};
	int file;

	stub_forge_log(stub_take_lease(brief, &file), &log);
	stub_recall_and_hold(brief);
}

PROBE(canary_supervisor,
      "hurt the supervisor with impossible counts, ranges and types in a lease's log");
