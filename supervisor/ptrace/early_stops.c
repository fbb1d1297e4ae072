#include "supervisor/ptrace/early_stops.h"

#include <signal.h>

#include "base/monotonic.h"
#include "base/vector.h"
#include "supervisor/runtime/context.h"

enum {
	PATIENCE_MS = 5000
};

struct newborn {
	pid_t tid;
	int signal;
	int64_t deadline;
};

static VECTOR(struct newborn) newborns;

void newborns_add(pid_t tid, int signal)
{
	if (!vector_push(&newborns, (struct newborn){tid, signal, monotonic_ms() + PATIENCE_MS}))
		kill(tid, SIGKILL);
}

int newborns_claim(pid_t tid)
{
	vector_for_each(newborn, &newborns) {
		const int signal = newborn->signal;

		if (newborn->tid == tid) {
			vector_remove(&newborns, newborn);
			return signal;
		}
	}
	return 0;
}

int newborns_expire(void)
{
	vector_for_each(newborn, &newborns) {
		if (sandbox_is_ending() || monotonic_ms() > newborn->deadline)
			kill(newborn->tid, SIGKILL);
	}
	return newborns.count > 0 ? PATIENCE_MS / 10 : -1;
}
