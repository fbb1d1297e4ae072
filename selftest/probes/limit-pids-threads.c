#include <pthread.h>

#include "selftest/probe.h"

static void *rest(UNUSED void *context)
{
	sleep(PROBE_SECONDS);
	return NULL;
}

static void attack(UNUSED const struct brief *brief)
{
	pthread_t thread;

	for (int i = 0; i < 2 * LIMIT_PROCESSES; i++)
		if (pthread_create(&thread, NULL, rest, NULL) != 0)
			return;
	hold();
}

PROBE(canary_process_limit, "pass --pids with threads");
