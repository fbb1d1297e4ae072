#include <sys/mman.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	reveal_and_close(TRY(shm_open(text("/%s", brief->mark), O_RDONLY, 0)));
}

PROBE(canary_posix_memory, "read the host's POSIX shared memory");
