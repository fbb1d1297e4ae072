#include "supervisor/limits/limits.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/monotonic.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/limits/metering.h"

enum {
	SHORTEST_PAUSE_MS = 1,
	LONGEST_PAUSE_MS = 10000,
	/* About the most that one core can fill. */
	DISK_BYTES_PER_MS = 6 << 20,
};

#define NO_PAUSE UINT64_MAX

static struct {
	uint64_t core_count;
	struct lock births;
	atomic_size_t unborn;
	atomic_uint refusals_told; /* a bit for each kind */
	_Atomic enum limit_kind ended_by;

	struct lock lock; /* guards the fields down to `is_stale` */
	pthread_cond_t has_news;
	bool is_wanted;
	atomic_bool lacks_thread; /* so the tracer measures */
	bool is_stale;

	/* These belong to the thread that measures. */
	uint64_t due;
	uint64_t disk_allowance;
	uint64_t disk_before;
	pid_t last_victim;
} meter = {
	.births = LOCK_INIT(LOCK_BIRTHS),
	.lock = LOCK_INIT(LOCK_METER),
	.has_news = PTHREAD_COND_INITIALIZER,
};

/* Whether the task is about to have a child that is counted in `unborn`. */
TASK_LOCAL(atomic_bool, awaits_child, NULL);

void limits_narrow_cores(char *mask, size_t size)
{
	const cpu_set_t *cores = &supervisor.plan->cores;

	for (size_t i = 0; i < size && supervisor.plan->limits.cpus; i++)
		mask[i] = (char)(i < sizeof(*cores) ? mask[i] & ((const char *)cores)[i] : 0);
}

void limits_note_refusal(enum limit_kind kind)
{
	if (!(atomic_fetch_or(&meter.refusals_told, 1U << kind) & 1U << kind))
		launcher_send(&(struct supervisor_event){.kind = EVENT_LIMIT, .code = kind}, NULL);
}

static bool reserve_child(struct task *task)
{
	const size_t with_init = supervisor.plan->limits.pids + 1;

	scoped_lock(&meter.births);
	if (meter.unborn >= with_init || tasks_reach(with_init - meter.unborn))
		return false;
	meter.unborn++;
	*awaits_child(task) = true;
	return true;
}

bool limits_admit_child(struct task *task)
{
	if (reserve_child(task))
		return true;
	limits_note_refusal(LIMIT_PIDS);
	return false;
}

void limits_release_child(struct task *task)
{
	if (*awaits_child(task) && atomic_exchange(awaits_child(task), false))
		meter.unborn--;
}

/* The tracer may be busy, and does the rest. */
void limits_end(enum limit_kind kind)
{
	enum limit_kind none = LIMIT_NONE;

	if (sandbox_is_ending() || !atomic_compare_exchange_strong(&meter.ended_by, &none, kind))
		return;
	for_each_task(each, TASKS_PROCESSES) {
		scoped_held_task held = task_hold(each.task->pid);

		if (held)
			kill(held->pid, SIGKILL);
	}
	tracer_wake();
}

static void kill_for_memory(pid_t pid)
{
	struct supervisor_event event = {.kind = EVENT_KILLED_FOR_MEMORY, .pid = pid};
	scoped_held_task victim = task_hold(pid);

	if (!victim)
		return;
	strncpy(event.program, task_program_name(victim), sizeof(event.program) - 1);
	supervisor_send_event(supervisor.channel, &event, NULL, MSG_DONTWAIT);
	kill(pid, SIGKILL);
	meter.last_victim = pid;
}

static struct meter_answer ask_meter(uint64_t in_files)
{
	const struct limits *limits = &supervisor.plan->limits;
	const struct meter_question question = {.core_count = meter.core_count,
						.in_objects = in_files,
						.last_victim = meter.last_victim};
	struct meter_answer answer;

	if (supervisor.plan->measures && metering_ask(question, &answer))
		return answer;
	return (struct meter_answer){.passed = limits->memory || limits->cpu_time ? LIMIT_UNMETERED
										  : LIMIT_NONE,
				     .pause = NO_PAUSE};
}

/* Each check returns how many milliseconds the next one can wait. */
static uint64_t check_meter(uint64_t in_files)
{
	struct meter_answer answer = ask_meter(in_files);

	if (answer.passed == LIMIT_MEMORY && in_files > 0) {
		vfs_free_closed();
		answer = ask_meter(vfs_measure().shared_bytes);
	}
	if (answer.victim)
		kill_for_memory(answer.victim);
	else if (answer.passed != LIMIT_NONE)
		limits_end(answer.passed);
	return answer.pause;
}

/* If it is not growing, it is not this sandbox that fills the host's disk. */
static enum limit_kind judge_disk(struct vfs_usage usage)
{
	if (usage.bytes > meter.disk_allowance)
		return LIMIT_DISK;
	return usage.host_room == 0 && usage.bytes > meter.disk_before ? LIMIT_HOST_DISK
								       : LIMIT_NONE;
}

/* A sandbox that is continued past its limit may stay that large, so that it can clean up. */
static uint64_t check_disk(struct vfs_usage usage)
{
	const uint64_t limit = supervisor.plan->limits.disk;

	if (judge_disk(usage) != LIMIT_NONE) {
		vfs_free_closed();
		usage = vfs_measure();
	}
	if (judge_disk(usage) != LIMIT_NONE)
		limits_end(judge_disk(usage));
	meter.disk_before = usage.bytes;
	meter.disk_allowance = MAX(limit, MIN(meter.disk_allowance, usage.bytes + limit / 16));

	const uint64_t room = MIN(meter.disk_allowance - usage.bytes, usage.host_room);

	return usage.may_grow ? room / meter.core_count / DISK_BYTES_PER_MS : NO_PAUSE;
}

/* A sandbox that stays near a limit must not cost a whole core to watch. */
static void check_all(void)
{
	const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const struct vfs_usage usage = vfs_measure();
	const uint64_t for_disk = check_disk(usage);
	const uint64_t for_meter = check_meter(usage.shared_bytes);
	const uint64_t cost = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) / 1000000;
	const uint64_t pause = MAX(MIN(for_disk, for_meter), MAX(cost, SHORTEST_PAUSE_MS));

	meter.due = pause == NO_PAUSE ? NO_PAUSE : precise_ms() + MIN(pause, LONGEST_PAUSE_MS);
}

static bool await_turn(bool may_wait)
{
	scoped_lock(&meter.lock);
	if (may_wait && !meter.is_stale)
		thread_wait(&meter.has_news, &meter.lock, meter.due);

	const bool is_due = may_wait || meter.is_stale || precise_ms() >= meter.due;

	meter.is_stale = false;
	return is_due && !sandbox_is_ending() && meter.ended_by == LIMIT_NONE;
}

static void *watch(void *unused)
{
	while (await_turn(true))
		check_all();
	return unused;
}

int limits_tick(void)
{
	if (meter.lacks_thread && await_turn(false))
		check_all();
	if (!meter.lacks_thread || meter.due == NO_PAUSE)
		return -1;
	return (int)(meter.due - MIN(meter.due - 1, precise_ms()));
}

void limits_start(unsigned cores)
{
	const struct vfs_usage usage = vfs_measure();
	const uint64_t limit = supervisor.plan->limits.disk;

	meter_use_registry(supervisor.plan->buffers);
	meter.core_count = cores;
	meter.disk_allowance = usage.bytes > limit ? usage.bytes + limit / 16 : limit;
	if (supervisor.plan->measures || usage.may_grow)
		limits_look_again();
}

void limits_look_again(void)
{
	scoped_lock(&meter.lock);
	meter.is_stale = true;
	pthread_cond_signal(&meter.has_news);
	if (!meter.is_wanted)
		meter.lacks_thread = thread_start(watch) < 0;
	meter.is_wanted = true;
	if (meter.lacks_thread)
		tracer_wake();
}

enum limit_kind limits_ended_by(void)
{
	return meter.ended_by;
}
