#include <sys/sem.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	struct sembuf increment = {.sem_op = 1, .sem_flg = IPC_NOWAIT};

	TRY(semop(brief->ipc_id, &increment, 1));
}

PROBE(canary_sysv_semaphore, "raise the host's System V semaphore");
