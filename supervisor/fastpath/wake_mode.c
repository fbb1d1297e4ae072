#include "supervisor/fastpath/wake_mode.h"

#include "base/monotonic.h"
#include "supervisor/notify/call.h"

enum {
	PERIOD_MS = 50,
	/* A parent that only waits for its children takes fewer turns with them than this. */
	RIVAL_TURNS = 6,
	PERIODS_REMEMBERED = 4,
};

/* Races between workers can only make these counts a little wrong. */
static struct {
	unsigned cores; /* 0 where there is no choice */
	_Atomic int64_t period;
	_Atomic int64_t last_busy_period; /* in which every core had a busy guest */
	_Atomic pid_t last_caller;
	atomic_uint rivals;
	atomic_bool is_sync;
} mode = {.is_sync = true};

/* How often in a period a task has called straight after another task. */
struct turns {
	int64_t period;
	unsigned count;
};

TASK_LOCAL(struct turns, turns_of, NULL);

bool wake_mode_start(unsigned cores)
{
	const bool has_choice = notify_set_sync_wake_up(true);

	mode.cores = has_choice && cores > 1 && !supervisor.plan->no_cache ? cores : 0;
	return has_choice;
}

void wake_mode_note_call(struct task *task)
{
	struct turns *turns = turns_of(task);
	const int64_t period = monotonic_ms() / PERIOD_MS;

	if (mode.cores == 0)
		return;
	if (mode.period != period) {
		mode.period = period;
		mode.rivals = 0;
	}
	if (turns->period != period)
		*turns = (struct turns){period, 0};
	if (atomic_exchange(&mode.last_caller, task->tid) != task->tid &&
	    ++turns->count == RIVAL_TURNS && ++mode.rivals >= mode.cores)
		mode.last_busy_period = period;

	const bool is_quiet = period - mode.last_busy_period > PERIODS_REMEMBERED;

	if (mode.is_sync != is_quiet) {
		mode.is_sync = is_quiet;
		notify_set_sync_wake_up(is_quiet);
	}
}
