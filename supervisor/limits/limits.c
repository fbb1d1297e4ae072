#include "supervisor/limits/limits.h"

#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/limits/usage.h"

enum {
	SHORTEST_PAUSE_MS = 1,
	LONGEST_PAUSE_MS = 10000,
	/* For the report's peak, where no limit asks for more. */
	SAMPLE_PAUSE_MS = 200,
	/* About the most that one core can fill. */
	MEMORY_BYTES_PER_MS = 12 << 20,
	DISK_BYTES_PER_MS = 6 << 20,
};

#define NO_PAUSE UINT64_MAX

static struct {
	uint64_t core_count;
	struct lock births;
	atomic_size_t unborn;
	atomic_uint refusals_told; /* a bit for each kind */
	_Atomic enum limit_kind ended_by;
	_Atomic uint64_t ended_cpu_time; /* nanoseconds */
	_Atomic uint64_t memory;
	_Atomic uint64_t peak_memory;

	struct lock lock; /* guards the fields down to `is_stale` */
	pthread_cond_t has_news;
	bool is_running;
	bool is_stale;

	/* The thread's own. */
	uint64_t disk_allowance; /* 0 until it is known */
	uint64_t host_shared_at_start;
} meter = {
	.core_count = CPU_SETSIZE,
	.births = LOCK_INIT(LOCK_BIRTHS),
	.lock = LOCK_INIT(LOCK_METER),
	.has_news = PTHREAD_COND_INITIALIZER,
};

/* Whether the task is about to have a child that is counted in `unborn`. */
TASK_LOCAL(atomic_bool, awaits_child, NULL);

int limits_prepare(void)
{
	const struct sandbox_plan *plan = supervisor.plan;
	cpu_set_t cores;

	if (plan->limits.memory)
		meter.host_shared_at_start = usage_host_shared_memory();
	if (plan->limits.cpus && sched_setaffinity(0, sizeof(plan->cores), &plan->cores) < 0)
		return last_error();
	if (sched_getaffinity(0, sizeof(cores), &cores) == 0)
		meter.core_count = (uint64_t)CPU_COUNT(&cores);
	return 0;
}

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

uint64_t limits_memory_left(void)
{
	const uint64_t limit = supervisor.plan->limits.memory;
	const uint64_t used = meter.memory;

	return limit ? limit - MIN(limit, used) : UINT64_MAX;
}

static void note_peak(uint64_t bytes)
{
	uint64_t peak = meter.peak_memory;

	while (peak < bytes && !atomic_compare_exchange_weak(&meter.peak_memory, &peak, bytes))
		continue;
}

void limits_note_end(pid_t pid)
{
	struct rusage usage = {0};
	siginfo_t unused;

	if (!supervisor.plan->measures)
		return;
	meter.ended_cpu_time += usage_cpu_time_of(pid);
	/* A peak between two samples would otherwise go unseen. */
	syscall(SYS_waitid, P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL, &usage);
	note_peak((uint64_t)usage.ru_maxrss << 10);
}

/* The tracer may be busy, and does the rest. */
static uint64_t end_for(enum limit_kind kind)
{
	enum limit_kind none = LIMIT_NONE;

	if (sandbox_is_ending() || !atomic_compare_exchange_strong(&meter.ended_by, &none, kind))
		return NO_PAUSE;
	for_each_task(each, TASKS_PROCESSES) {
		scoped_held_task held = task_hold(each.task->pid);

		if (held)
			kill(held->pid, SIGKILL);
	}
	tracer_wake();
	return NO_PAUSE;
}

void limits_add_cpu_time(uint64_t nanoseconds)
{
	meter.ended_cpu_time += nanoseconds;
}

/* The supervisor's own counts, since it works only for the guests. In milliseconds. */
static uint64_t cpu_time(void)
{
	const uint64_t ended = meter.ended_cpu_time;

	return (ended + usage_cpu_time() + usage_cpu_time_of(supervisor.self)) / 1000000;
}

/* Each check returns how many milliseconds the next one can wait. */
static uint64_t check_cpu_time(void)
{
	const uint64_t limit = supervisor.plan->limits.cpu_time;
	const uint64_t used = limit ? cpu_time() : 0;

	if (!limit)
		return NO_PAUSE;
	return used >= limit ? end_for(LIMIT_CPU_TIME)
			     : MAX((limit - used) / meter.core_count, limit / 200);
}

static uint64_t check_memory(uint64_t in_files)
{
	const uint64_t limit = supervisor.plan->limits.memory;
	struct memory_question question = {.in_files = in_files};

	if (!supervisor.plan->measures)
		return NO_PAUSE;
	question.host_shared_before = limit ? meter.host_shared_at_start : UINT64_MAX;

	/* The cheap reading counts shared pages many times, so it only prompts a closer look. */
	uint64_t used = usage_memory(question);

	if (used > meter.peak_memory || (limit && used > limit)) {
		vfs_free_closed();
		question.in_files = vfs_measure().shared_bytes;
		question.exactly = true;
		used = usage_memory(question);
		note_peak(used);
	}
	meter.memory = used;
	if (!limit)
		return SAMPLE_PAUSE_MS;
	return used > limit ? end_for(LIMIT_MEMORY)
			    : MIN((limit - used) / meter.core_count / MEMORY_BYTES_PER_MS,
				  SAMPLE_PAUSE_MS);
}

/* A sandbox that is continued past its limit may stay that large, so that it can clean up. */
static uint64_t check_disk(struct vfs_usage usage)
{
	const uint64_t limit = supervisor.plan->limits.disk;

	if (usage.bytes > meter.disk_allowance) {
		vfs_free_closed();
		usage = vfs_measure();
	}
	if (usage.bytes > meter.disk_allowance)
		return end_for(LIMIT_DISK);
	meter.disk_allowance = MAX(limit, MIN(meter.disk_allowance, usage.bytes + limit / 16));
	return usage.may_grow
		       ? (meter.disk_allowance - usage.bytes) / meter.core_count / DISK_BYTES_PER_MS
		       : NO_PAUSE;
}

/* A sandbox that stays near a limit must not cost a whole core to watch. */
static uint64_t check_all(void)
{
	const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000000;
	const struct vfs_usage usage = vfs_measure();
	const uint64_t for_disk = check_disk(usage);
	const uint64_t for_memory = check_memory(usage.shared_bytes);
	const uint64_t for_cpu_time = check_cpu_time();
	const uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000000 - began;

	return MAX(MIN(MIN(for_disk, for_memory), for_cpu_time), MAX(cost, SHORTEST_PAUSE_MS));
}

static void pause_for(uint64_t milliseconds)
{
	const uint64_t end =
		clock_ns(CLOCK_MONOTONIC) + MIN(milliseconds, LONGEST_PAUSE_MS) * 1000000;
	const struct timespec until = {(time_t)(end / 1000000000), (long)(end % 1000000000)};

	scoped_lock(&meter.lock);
	if (!meter.is_stale && milliseconds == NO_PAUSE)
		pthread_cond_wait(&meter.has_news, &meter.lock.mutex);
	else if (!meter.is_stale)
		pthread_cond_clockwait(&meter.has_news, &meter.lock.mutex, CLOCK_MONOTONIC, &until);
	meter.is_stale = false;
}

static void *watch(void *unused)
{
	while (!sandbox_is_ending() && meter.ended_by == LIMIT_NONE)
		pause_for(check_all());
	return unused;
}

static int start_thread(void)
{
	const int err = thread_start(watch);

	meter.is_running = err == 0;
	return err;
}

int limits_start(void)
{
	const struct vfs_usage usage = vfs_measure();
	const uint64_t limit = supervisor.plan->limits.disk;

	meter.disk_allowance = usage.bytes > limit ? usage.bytes + limit / 16 : limit;
	return supervisor.plan->measures || usage.may_grow ? start_thread() : 0;
}

void limits_look_again(void)
{
	scoped_lock(&meter.lock);
	meter.is_stale = meter.is_running;
	pthread_cond_signal(&meter.has_news);
	/* With nobody to measure, the limit would not hold. */
	if (!meter.is_running && start_thread() < 0) {
		meter.ended_by = LIMIT_DISK;
		tracer_wake();
	}
}

enum limit_kind limits_ended_by(void)
{
	return meter.ended_by;
}

void limits_report_usage(struct sandbox_usage *out)
{
	*out = (struct sandbox_usage){.cpu_time = supervisor.plan->measures ? cpu_time() : 0,
				      .peak_memory = meter.peak_memory,
				      .ended_by = meter.ended_by};
}
