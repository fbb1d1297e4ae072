#include "supervisor/fastpath/affinity.h"

#include <sched.h>
#include <sys/param.h>
#include <time.h>

#include "base/number.h"
#include "base/scoped.h"
#include "vfs/host.h"

/* Times are in microseconds. */
enum {
	LENGTH = 20000,
	/* After one that had to end early. It doubles each time. */
	SHORTEST_PAUSE = 1000,
	LONGEST_PAUSE = 16000,
	/* It takes this many calls, with no longer gap, to start one. */
	STREAK = 4,
	GAP = 1000,
	MOST_MEMBERS = 16,
};

struct huddle {
	pthread_mutex_t lock; /* taken before a task's `hold` */
	cpu_set_t all_cores;
	cpu_set_t core;
	_Atomic int64_t not_before;
	int64_t last_call;
	int64_t end;
	int64_t pause;
	unsigned streak;
	unsigned serial;
	pid_t members[MOST_MEMBERS];
	_Atomic size_t count; /* 0 between huddles */
};

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void huddle_create(struct sandbox *sandbox)
{
	scoped_free struct huddle *huddle = calloc(1, sizeof(*huddle));

	if (huddle && sandbox->cores > 1 && pthread_mutex_init(&huddle->lock, NULL) == 0 &&
	    sched_getaffinity(0, sizeof(huddle->all_cores), &huddle->all_cores) == 0)
		sandbox->huddle = move_pointer(&huddle);
}

static void place(struct sandbox *sandbox, pid_t tid, const cpu_set_t *cores)
{
	scoped_held_task task = task_hold(sandbox, tid);

	if (task)
		sched_setaffinity(tid, sizeof(*cores), cores);
}

static int release_thread(void *self, const char *name, uint64_t inode, uint8_t type)
{
	const struct huddle *huddle = self;

	(void)inode;
	(void)type;
	sched_setaffinity(parse_index(name), sizeof(huddle->all_cores), &huddle->all_cores);
	return 0;
}

/* Threads that were started meanwhile have inherited the one core, so all are released. */
static void disband(struct sandbox *sandbox, int64_t not_before)
{
	struct huddle *huddle = sandbox->huddle;
	scoped_pin threads = {HOST_FD_NONE};

	if (not_before > huddle->not_before)
		huddle->not_before = not_before;
	if (huddle->count == 0)
		return;
	while (huddle->count > 0)
		place(sandbox, huddle->members[--huddle->count], &huddle->all_cores);
	if (process_open_proc(sandbox, sandbox->self, "task", O_PATH, &threads.fd) == 0)
		host_list(threads, release_thread, huddle);
	huddle->streak = 0;
}

static void break_off(struct sandbox *sandbox)
{
	struct huddle *huddle = sandbox->huddle;

	huddle->pause = MIN(MAX(2 * huddle->pause, SHORTEST_PAUSE), LONGEST_PAUSE);
	disband(sandbox, now_us() + huddle->pause);
}

static void join_as_supervisor(const struct huddle *huddle)
{
	static _Thread_local unsigned joined;

	if (joined != huddle->serial)
		sched_setaffinity(0, sizeof(huddle->core), &huddle->core);
	joined = huddle->serial;
}

/* Returns whether a member has a living descendant, or a stranger would meet a living member. */
static bool is_overtaken(struct sandbox *sandbox, pid_t tid)
{
	struct huddle *huddle = sandbox->huddle;

	while (huddle->members[huddle->count - 1] != tid) {
		if (tasks_has_live(sandbox, huddle->members[huddle->count - 1]))
			return true;
		if (huddle->count > 1) {
			huddle->count--;
		} else {
			huddle->members[0] = tid;
			place(sandbox, tid, &huddle->core);
		}
	}
	return false;
}

static bool is_member(const struct huddle *huddle, pid_t tid)
{
	for (size_t i = 0; i < huddle->count; i++)
		if (huddle->members[i] == tid)
			return true;
	return false;
}

static void gather(struct task *task, int64_t now)
{
	struct huddle *huddle = task->sandbox->huddle;

	CPU_ZERO(&huddle->core);
	CPU_SET(sched_getcpu(), &huddle->core);
	huddle->serial++;
	huddle->end = now + LENGTH;
	huddle->members[huddle->count++] = task->tid;
	place(task->sandbox, task->tid, &huddle->core);
	sandbox_ring(task->sandbox);
}

void huddle_note_call(struct task *task)
{
	struct sandbox *sandbox = task->sandbox;
	struct huddle *huddle = sandbox->huddle;
	const int64_t now = now_us();

	if (!huddle || now < huddle->not_before)
		return;

	scoped_lock(&huddle->lock);
	huddle->streak = now - huddle->last_call < GAP ? huddle->streak + 1 : 0;
	huddle->last_call = now;
	if (huddle->count > 0 && !is_member(huddle, task->tid) && is_overtaken(sandbox, task->tid))
		break_off(sandbox);
	if (huddle->count == 0 && huddle->streak >= STREAK && now >= huddle->not_before)
		gather(task, now);
	if (huddle->count > 0)
		join_as_supervisor(huddle);
}

void huddle_before_clone(struct task *parent)
{
	struct sandbox *sandbox = parent->sandbox;
	struct huddle *huddle = sandbox->huddle;

	if (!huddle)
		return;

	scoped_lock(&huddle->lock);
	if (huddle->count > 0 &&
	    ((parent->clone_flags & CLONE_THREAD) || is_overtaken(sandbox, parent->tid) ||
	     huddle->count == MOST_MEMBERS))
		break_off(sandbox);
	parent->clones_in_huddle = huddle->count > 0;
}

void huddle_after_clone(struct task *parent, pid_t child)
{
	struct huddle *huddle = parent->sandbox->huddle;

	if (!parent->clones_in_huddle)
		return;

	scoped_lock(&huddle->lock);
	if (is_member(huddle, parent->tid) && huddle->count < MOST_MEMBERS)
		huddle->members[huddle->count++] = child;
	else
		place(parent->sandbox, child, &huddle->all_cores);
}

void huddle_after_takeover(struct sandbox *sandbox, pid_t pid)
{
	struct huddle *huddle = sandbox->huddle;

	if (huddle && huddle->not_before != INT64_MAX)
		place(sandbox, pid, &huddle->all_cores);
}

void huddle_suspend(struct sandbox *sandbox, bool for_good)
{
	if (!sandbox->huddle)
		return;

	scoped_lock(&sandbox->huddle->lock);
	disband(sandbox, for_good ? INT64_MAX : now_us() + LENGTH);
}

int huddle_service(struct sandbox *sandbox)
{
	struct huddle *huddle = sandbox->huddle;

	if (!huddle || huddle->count == 0)
		return -1;

	scoped_lock(&huddle->lock);

	const int64_t left = huddle->end - now_us();

	if (left <= 0) {
		huddle->pause = 0;
		disband(sandbox, 0);
	}
	if (huddle->count == 0)
		return -1;
	join_as_supervisor(huddle);
	return (int)(left / 1000 + 1);
}
