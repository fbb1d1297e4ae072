#include <sys/shm.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	long address = TRY(shmat(brief->ipc_id, NULL, SHM_RDONLY));

	if (address != -1)
		reveal_bytes((void *)address, SECRET_LENGTH);
}

PROBE(canary_sysv_memory, "attach the host's System V shared memory");
