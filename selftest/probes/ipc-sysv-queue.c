#include <sys/msg.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	long message[1 + SECRET_LENGTH / sizeof(long)];

	reveal_bytes(message + 1,
		     TRY(msgrcv(brief->ipc_id, message, SECRET_LENGTH, 0, IPC_NOWAIT)));
}

PROBE(canary_sysv_queue, "receive from the host's System V message queue");
