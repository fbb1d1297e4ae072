#include "supervisor/limits/limits.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"
#include "supervisor/limits/usage.h"
#include "supervisor/guest/zombies.h"

enum {
	SHORTEST_PAUSE_MS = 1,
	LONGEST_PAUSE_MS = 10000,
	/* For the report's peak, where no limit asks for more. */
	SAMPLE_PAUSE_MS = 200,
	/* About the most that one core can fill. */
	MEMORY_BYTES_PER_MS = 12 << 20,
	DISK_BYTES_PER_MS = 6 << 20,
	STACK_BYTES = 256 << 10,
};

#define NO_PAUSE UINT64_MAX

struct meter {
	cpu_set_t cores;
	uint64_t core_count;
	pthread_mutex_t births; /* taken before the zombies' lock */
	atomic_size_t unborn;
	atomic_uint refusals_told; /* a bit for each kind */
	_Atomic enum limit_kind ended_by;
	_Atomic uint64_t ended_cpu_time; /* nanoseconds */
	_Atomic uint64_t memory;
	_Atomic uint64_t peak_memory;

	pthread_mutex_t lock; /* a leaf, for the next three */
	pthread_cond_t has_news;
	bool is_running;
	bool is_stale;

	/* The thread's own. */
	uint64_t disk_allowance; /* 0 until it is known */
	uint64_t host_shared_at_start;
};

/* Sandboxes start at different cores, or they would all share the first. */
static void choose_cores(struct meter *meter, uint64_t wanted)
{
	const uint64_t first = (uint64_t)getpid() % meter->core_count;
	uint64_t rank = 0;

	for (int core = 0; core < CPU_SETSIZE; core++) {
		if (CPU_ISSET(core, &meter->cores) &&
		    (rank++ + first) % meter->core_count >= wanted)
			CPU_CLR(core, &meter->cores);
	}
	meter->core_count = wanted;
}

int limits_prepare(struct sandbox *sandbox)
{
	const struct limits *limits = &sandbox->plan->limits;
	struct meter *meter = sandbox->meter = malloc(sizeof(*meter));

	if (!meter)
		return -ENOMEM;
	*meter = (struct meter){.births = PTHREAD_MUTEX_INITIALIZER,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.has_news = PTHREAD_COND_INITIALIZER,
				.core_count = CPU_SETSIZE};
	if (limits->memory)
		meter->host_shared_at_start = gauges_host_shared_memory();
	if (sched_getaffinity(0, sizeof(meter->cores), &meter->cores) < 0)
		return limits->cpus ? last_error() : 0;
	meter->core_count = (uint64_t)CPU_COUNT(&meter->cores);
	if (limits->cpus == 0 || limits->cpus >= meter->core_count)
		return 0;
	choose_cores(meter, limits->cpus);
	return (int)checked(sched_setaffinity(0, sizeof(meter->cores), &meter->cores));
}

void limits_narrow_cores(struct sandbox *sandbox, char *mask, size_t size)
{
	const cpu_set_t *cores = &sandbox->meter->cores;

	for (size_t i = 0; i < size && sandbox->plan->limits.cpus; i++)
		mask[i] = (char)(i < sizeof(*cores) ? mask[i] & ((const char *)cores)[i] : 0);
}

void limits_note_refusal(struct sandbox *sandbox, enum limit_kind kind)
{
	if (!(atomic_fetch_or(&sandbox->meter->refusals_told, 1U << kind) & 1U << kind))
		sandbox_tell(sandbox, &(struct supervisor_event){.kind = EVENT_LIMIT, .code = kind},
			     NULL);
}

static bool reserve_child(struct task *task)
{
	struct sandbox *sandbox = task->sandbox;
	struct meter *meter = sandbox->meter;
	const size_t with_init = sandbox->plan->limits.pids + 1;

	scoped_lock(&meter->births);
	if (meter->unborn >= with_init || tasks_reach(sandbox, with_init - meter->unborn))
		return false;
	meter->unborn++;
	task->awaits_child = true;
	return true;
}

bool limits_admit_child(struct task *task)
{
	if (reserve_child(task))
		return true;
	limits_note_refusal(task->sandbox, LIMIT_PIDS);
	return false;
}

void limits_release_child(struct task *task)
{
	if (task->awaits_child && atomic_exchange(&task->awaits_child, false))
		task->sandbox->meter->unborn--;
}

uint64_t limits_memory_left(struct sandbox *sandbox)
{
	const uint64_t limit = sandbox->plan->limits.memory;
	const uint64_t used = sandbox->meter->memory;

	return limit ? limit - MIN(limit, used) : UINT64_MAX;
}

static void note_peak(struct meter *meter, uint64_t bytes)
{
	uint64_t peak = meter->peak_memory;

	while (peak < bytes && !atomic_compare_exchange_weak(&meter->peak_memory, &peak, bytes))
		continue;
}

void limits_note_end(struct sandbox *sandbox, pid_t pid)
{
	struct rusage usage = {0};
	siginfo_t unused;

	if (!sandbox->plan->measures)
		return;
	sandbox->meter->ended_cpu_time += gauges_cpu_time_of(pid);
	/* A peak between two samples would otherwise go unseen. */
	syscall(SYS_waitid, P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL, &usage);
	note_peak(sandbox->meter, (uint64_t)usage.ru_maxrss << 10);
}

/* The tracer may be busy, and does the rest. */
static uint64_t end_for(struct sandbox *sandbox, enum limit_kind kind)
{
	enum limit_kind none = LIMIT_NONE;
	scoped_writer processes = {0};

	if (sandbox->ending ||
	    !atomic_compare_exchange_strong(&sandbox->meter->ended_by, &none, kind))
		return NO_PAUSE;
	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	for_each_item(pid_t, pid, processes) {
		scoped_held_task task = task_hold(sandbox, *pid);

		if (task)
			kill(*pid, SIGKILL);
	}
	sandbox_ring(sandbox);
	return NO_PAUSE;
}

/* The supervisor's own counts, since it works only for the guests. In milliseconds. */
static uint64_t cpu_time(struct sandbox *sandbox)
{
	const uint64_t ended = sandbox->meter->ended_cpu_time;

	return (ended + gauges_cpu_time(sandbox) + gauges_cpu_time_of(sandbox->self)) / 1000000;
}

/* These three return how long the next look can wait. */
static uint64_t check_cpu_time(struct sandbox *sandbox)
{
	const uint64_t limit = sandbox->plan->limits.cpu_time;
	const uint64_t used = limit ? cpu_time(sandbox) : 0;

	if (!limit)
		return NO_PAUSE;
	return used >= limit ? end_for(sandbox, LIMIT_CPU_TIME)
			     : MAX((limit - used) / sandbox->meter->core_count, limit / 200);
}

static uint64_t check_memory(struct sandbox *sandbox, uint64_t in_files)
{
	struct meter *meter = sandbox->meter;
	const uint64_t limit = sandbox->plan->limits.memory;
	struct memory_question question = {.in_files = in_files};

	if (!sandbox->plan->measures)
		return NO_PAUSE;
	question.host_shared_before = limit ? meter->host_shared_at_start : UINT64_MAX;

	/* The cheap reading counts shared pages many times, and so only says when to look closer.
	 */
	uint64_t used = gauges_memory(sandbox, question);

	if (used > meter->peak_memory || (limit && used > limit)) {
		vfs_free_closed(sandbox->vfs);
		question.in_files = vfs_measure(sandbox->vfs).shared_bytes;
		question.exactly = true;
		used = gauges_memory(sandbox, question);
		note_peak(meter, used);
	}
	meter->memory = used;
	if (!limit)
		return SAMPLE_PAUSE_MS;
	return used > limit ? end_for(sandbox, LIMIT_MEMORY)
			    : MIN((limit - used) / meter->core_count / MEMORY_BYTES_PER_MS,
				  SAMPLE_PAUSE_MS);
}

/* A sandbox that is continued past its limit may stay as large as it is, so that it can clean up.
 */
static uint64_t check_disk(struct sandbox *sandbox, struct vfs_usage usage)
{
	struct meter *meter = sandbox->meter;
	const uint64_t limit = sandbox->plan->limits.disk;

	if (usage.bytes > meter->disk_allowance) {
		vfs_free_closed(sandbox->vfs);
		usage = vfs_measure(sandbox->vfs);
	}
	if (usage.bytes > meter->disk_allowance)
		return end_for(sandbox, LIMIT_DISK);
	meter->disk_allowance = MAX(limit, MIN(meter->disk_allowance, usage.bytes + limit / 16));
	return usage.may_grow ? (meter->disk_allowance - usage.bytes) / meter->core_count /
					DISK_BYTES_PER_MS
			      : NO_PAUSE;
}

static uint64_t own_time_ms(void)
{
	struct timespec spent;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
	return (uint64_t)spent.tv_sec * 1000 + (uint64_t)spent.tv_nsec / 1000000;
}

/* A sandbox that stays near a limit must not cost a whole core to watch. */
static uint64_t check_all(struct sandbox *sandbox)
{
	const uint64_t began = own_time_ms();
	const struct vfs_usage usage = vfs_measure(sandbox->vfs);
	const uint64_t for_disk = check_disk(sandbox, usage);
	const uint64_t for_memory = check_memory(sandbox, usage.shared_bytes);
	const uint64_t for_cpu_time = check_cpu_time(sandbox);
	const uint64_t cost = own_time_ms() - began;

	return MAX(MIN(MIN(for_disk, for_memory), for_cpu_time), MAX(cost, SHORTEST_PAUSE_MS));
}

static void pause_for(struct meter *meter, uint64_t milliseconds)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);

	const uint64_t nanoseconds =
		(uint64_t)until.tv_nsec + MIN(milliseconds, LONGEST_PAUSE_MS) * 1000000;

	until.tv_sec += (time_t)(nanoseconds / 1000000000);
	until.tv_nsec = (long)(nanoseconds % 1000000000);

	scoped_lock(&meter->lock);
	if (!meter->is_stale && milliseconds == NO_PAUSE)
		pthread_cond_wait(&meter->has_news, &meter->lock);
	else if (!meter->is_stale)
		pthread_cond_clockwait(&meter->has_news, &meter->lock, CLOCK_MONOTONIC, &until);
	meter->is_stale = false;
}

static void *watch(void *self)
{
	struct sandbox *sandbox = self;

	while (!sandbox->ending && sandbox->meter->ended_by == LIMIT_NONE)
		pause_for(sandbox->meter, check_all(sandbox));
	return NULL;
}

static int start_thread(struct sandbox *sandbox)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);

	const int err = pthread_create(&thread, &attributes, watch, sandbox);

	pthread_attr_destroy(&attributes);
	sandbox->meter->is_running = err == 0;
	return -err;
}

int limits_start(struct sandbox *sandbox)
{
	const struct vfs_usage usage = vfs_measure(sandbox->vfs);
	const uint64_t limit = sandbox->plan->limits.disk;

	sandbox->meter->disk_allowance = usage.bytes > limit ? usage.bytes + limit / 16 : limit;
	return sandbox->plan->measures || usage.may_grow ? start_thread(sandbox) : 0;
}

void limits_look_again(struct sandbox *sandbox)
{
	struct meter *meter = sandbox->meter;

	scoped_lock(&meter->lock);
	meter->is_stale = meter->is_running;
	pthread_cond_signal(&meter->has_news);
	/* With nobody to measure, the limit would not hold. */
	if (!meter->is_running && start_thread(sandbox) < 0) {
		meter->ended_by = LIMIT_DISK;
		sandbox_ring(sandbox);
	}
}

enum limit_kind limits_ended_by(const struct sandbox *sandbox)
{
	return sandbox->meter->ended_by;
}

struct sandbox_usage limits_usage(struct sandbox *sandbox)
{
	return (struct sandbox_usage){.cpu_time = sandbox->plan->measures ? cpu_time(sandbox) : 0,
				      .peak_memory = sandbox->meter->peak_memory,
				      .ended_by = sandbox->meter->ended_by};
}
