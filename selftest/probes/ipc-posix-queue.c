#include <mqueue.h>

#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	char message[SECRET_LENGTH];
	mqd_t queue = (mqd_t)TRY(mq_open(text("/%s", brief->mark), O_RDONLY | O_NONBLOCK));

	reveal_bytes(message, mq_receive(queue, message, sizeof(message), NULL));
}

PROBE(canary_posix_queue, "receive from the host's POSIX message queue");
