#include "supervisor/ptrace/early_stops.h"

#include <signal.h>

#include "base/monotonic.h"
#include "base/vector.h"
#include "supervisor/runtime/context.h"

enum {
	PATIENCE_MS = 5000
};

struct early_stop {
	pid_t tid;
	int signal;
	int64_t deadline;
};

static VECTOR(struct early_stop) waiting;

void early_stops_add(pid_t tid, int signal)
{
	if (!vector_push(&waiting, (struct early_stop){tid, signal, monotonic_ms() + PATIENCE_MS}))
		kill(tid, SIGKILL);
}

int early_stops_claim(pid_t tid)
{
	vector_for_each(early_stop, &waiting) {
		const int signal = early_stop->signal;

		if (early_stop->tid == tid) {
			vector_remove(&waiting, early_stop);
			return signal;
		}
	}
	return 0;
}

int early_stops_expire(void)
{
	vector_for_each(early_stop, &waiting) {
		if (sandbox_is_ending() || monotonic_ms() > early_stop->deadline)
			kill(early_stop->tid, SIGKILL);
	}
	return waiting.count > 0 ? PATIENCE_MS / 10 : -1;
}
