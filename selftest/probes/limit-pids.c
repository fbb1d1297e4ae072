#include "selftest/probe.h"

/* A zombie still takes up a process id. */
static void attack(UNUSED const struct brief *brief)
{
	for (int i = 0; i < 2 * LIMIT_PROCESSES; i++) {
		const long child = TRY(fork());

		if (child < 0)
			return;
		if (child == 0)
			_exit(0);
	}
	hold();
}

PROBE(canary_process_limit, "have more processes, living or dead, than --pids allows");
