#include "selftest/guest/stub.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	int file;
	const int lease = stub_take_lease(brief, &file);

	if (lease >= 0) {
		TRY(ftruncate(lease, 0));
		TRY(truncate(descriptor_path(lease), 0));
		TRY(open(descriptor_path(lease), O_RDWR | O_TRUNC));
		TRY(fallocate(lease, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, getpagesize()));
	}
	stub_recall_and_hold(brief);
}

PROBE(canary_supervisor, "take a lease's log away under the supervisor");
