#include "supervisor/fastpath/wake_mode.h"

#include "base/monotonic.h"
#include "supervisor/notify/call.h"
#include "supervisor/guest/task.h"

enum {
	PERIOD_MS = 50,
	/* A parent that only waits for its children takes fewer turns with them than this. */
	RIVAL_TURNS = 6,
	PERIODS_REMEMBERED = 4,
};

static bool set_sync(struct sandbox *sandbox, bool on)
{
	sandbox->crowd.is_sync = on;
	return ioctl(sandbox->listener.raw, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
		     on ? SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP : 0) == 0;
}

bool crowd_start(struct sandbox *sandbox)
{
	if (!set_sync(sandbox, true))
		return false;
	sandbox->crowd.cores = sandbox->cores > 1 ? sandbox->cores : 0;
	return true;
}

void crowd_note_call(struct task *task)
{
	struct crowd *crowd = &task->sandbox->crowd;
	int64_t period = monotonic_ms() / PERIOD_MS;

	if (crowd->cores == 0)
		return;
	if (crowd->period != period) {
		crowd->period = period;
		crowd->rivals = 0;
	}
	if (task->turns.period != period)
		task->turns = (struct turns){period, 0};
	if (atomic_exchange(&crowd->last_caller, task->tid) != task->tid &&
	    ++task->turns.count == RIVAL_TURNS && ++crowd->rivals >= crowd->cores)
		crowd->last_crowded = period;

	bool is_quiet = period - crowd->last_crowded > PERIODS_REMEMBERED;

	if (crowd->is_sync != is_quiet)
		set_sync(task->sandbox, is_quiet);
}
