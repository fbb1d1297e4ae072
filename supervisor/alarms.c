#include "supervisor/alarms.h"

#include <sys/param.h>

#include "base/monotonic.h"
#include "supervisor/guest/signals.h"
#include "supervisor/limits/limits.h"

struct alarm {
	pid_t command;
	uint64_t due;
	bool has_rung;
};

static struct lock lock = LOCK_INIT(LOCK_ALARMS);
static pthread_cond_t has_news = PTHREAD_COND_INITIALIZER;
static VECTOR(struct alarm) alarms;

/* A sandbox's own command has an alarm of its own, and the others get only the kill. */
static void send_signal(pid_t command, int signal)
{
	if (command != supervisor.init)
		signal_command(command, true, signal);
	else if (signal == SIGKILL)
		limits_end(LIMIT_TIME);
	else if (!supervisor.plan->argv[0])
		signal_group(supervisor.init, 1, signal);
}

static void ring(struct alarm *alarm)
{
	send_signal(alarm->command, alarm->has_rung ? SIGKILL : SIGTERM);
	send_signal(alarm->command, SIGCONT);
	alarm->due = alarm->has_rung ? UINT64_MAX : alarm->due + GRACE_MS;
	alarm->has_rung = true;
}

static void *keep_time(void *unused)
{
	scoped_lock(&lock);
	while (!sandbox_is_ending()) {
		uint64_t next = UINT64_MAX;

		vector_for_each(alarm, &alarms) {
			if (alarm->due <= precise_ms())
				ring(alarm);
			next = MIN(next, alarm->due);
		}
		thread_wait(&has_news, &lock, next);
	}
	return unused;
}

int alarms_start(void)
{
	static bool is_running;
	const int err = is_running ? 0 : thread_start(keep_time);

	is_running = err == 0;
	return err;
}

void alarms_set(pid_t command, uint64_t deadline)
{
	scoped_lock(&lock);
	if (deadline && !vector_push(&alarms, (struct alarm){command, deadline, false}))
		abort();
	pthread_cond_signal(&has_news);
}

bool alarms_cancel(pid_t command)
{
	scoped_lock(&lock);
	vector_for_each(alarm, &alarms) {
		const bool has_rung = alarm->has_rung;

		if (alarm->command == command) {
			vector_remove(&alarms, alarm);
			return has_rung;
		}
	}
	return false;
}
