#include "supervisor/fastpath/affinity.h"

#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "base/number.h"
#include "base/readdir.h"

/* Times are in microseconds. */
enum {
	LENGTH = 20000,
	/* The pause after pinning has had to end early. It doubles each time. */
	SHORTEST_PAUSE = 1000,
	LONGEST_PAUSE = 16000,
	/* It takes this many calls, with no longer gap, to start pinning. */
	STREAK = 4,
	GAP = 1000,
	MOST_MEMBERS = 16,
};

static struct {
	bool is_enabled;
	struct lock lock;
	cpu_set_t all_cores;
	cpu_set_t core;
	_Atomic int64_t not_before;
	int64_t last_call;
	int64_t end;
	int64_t pause;
	unsigned streak;
	unsigned serial;
	pid_t members[MOST_MEMBERS];
	_Atomic size_t count; /* 0 while nothing is pinned */
	_Atomic pid_t witness;
} pinned = {.lock = LOCK_INIT(LOCK_AFFINITY)};

/* Whether its latest clone began while tasks were pinned, so that the child inherits the core. */
TASK_LOCAL(atomic_bool, clones_pinned, NULL);

static int64_t now_us(void)
{
	return (int64_t)(clock_ns(CLOCK_MONOTONIC) / 1000);
}

unsigned affinity_start(void)
{
	if (sched_getaffinity(0, sizeof(pinned.all_cores), &pinned.all_cores) < 0)
		return 1;
	pinned.is_enabled = CPU_COUNT(&pinned.all_cores) > 1 && !supervisor.plan->no_cache;
	return (unsigned)CPU_COUNT(&pinned.all_cores);
}

void affinity_stay_unpinned(void)
{
	pinned.witness = gettid();
}

/* Any other mask is the operator's choice, which stands, and ends pinning for good. */
static void move(pid_t tid, const cpu_set_t *from, const cpu_set_t *to)
{
	cpu_set_t cores;

	if (sched_getaffinity(tid, sizeof(cores), &cores) < 0 || CPU_EQUAL(&cores, to))
		return;
	if (CPU_EQUAL(&cores, from))
		sched_setaffinity(tid, sizeof(*to), to);
	else
		pinned.not_before = INT64_MAX;
}

static void place(pid_t tid, const cpu_set_t *from, const cpu_set_t *to)
{
	scoped_held_task task = task_hold(tid);

	if (task)
		move(tid, from, to);
}

/* A pinned task cannot show that the operator has chosen that very core, but the witness can. */
static void follow_witness(void)
{
	const cpu_set_t before = pinned.all_cores;

	if (!pinned.witness ||
	    sched_getaffinity(pinned.witness, sizeof(before), &pinned.all_cores) < 0 ||
	    CPU_EQUAL(&before, &pinned.all_cores))
		return;
	pinned.not_before = INT64_MAX;
	/* They may have been released just after the operator had narrowed them. */
	for (size_t i = 0; i < MOST_MEMBERS; i++)
		place(pinned.members[i], &before, &pinned.all_cores);
}

static int release_thread(UNUSED void *self, const struct dir_name *found)
{
	if (parse_index(found->name) != pinned.witness)
		move(parse_index(found->name), &pinned.core, &pinned.all_cores);
	return 0;
}

/* Threads that were started meanwhile have inherited the one core, so all are released. */
static void unpin_all(int64_t not_before)
{
	scoped_fd threads = HOST_FD_NONE;

	if (not_before > pinned.not_before)
		pinned.not_before = not_before;
	if (pinned.count == 0)
		return;
	follow_witness();
	while (pinned.count > 0)
		place(pinned.members[--pinned.count], &pinned.core, &pinned.all_cores);
	if (process_open_proc(supervisor.self, "task", O_PATH, &threads) == 0)
		readdir_each(threads, release_thread, NULL);
	pinned.streak = 0;
}

static void unpin_early(void)
{
	pinned.pause = MIN(MAX(2 * pinned.pause, SHORTEST_PAUSE), LONGEST_PAUSE);
	unpin_all(now_us() + pinned.pause);
}

static void join_as_supervisor(void)
{
	static _Thread_local unsigned joined;

	if (joined != pinned.serial)
		move(0, &pinned.all_cores, &pinned.core);
	joined = pinned.serial;
}

/* Returns whether a member has a living descendant, or a stranger would meet a living member. */
static bool is_overtaken(pid_t tid)
{
	while (pinned.members[pinned.count - 1] != tid) {
		if (tasks_has_live(pinned.members[pinned.count - 1]))
			return true;
		if (pinned.count > 1) {
			pinned.count--;
		} else {
			pinned.members[0] = tid;
			place(tid, &pinned.all_cores, &pinned.core);
		}
	}
	return false;
}

static bool is_member(pid_t tid)
{
	for (size_t i = 0; i < pinned.count; i++)
		if (pinned.members[i] == tid)
			return true;
	return false;
}

static void start_pinning(struct task *task, int64_t now)
{
	cpu_set_t cores = {0};

	follow_witness();
	sched_getaffinity(task->tid, sizeof(cores), &cores);
	if (!CPU_EQUAL(&cores, &pinned.all_cores) || pinned.not_before == INT64_MAX) {
		pinned.not_before = INT64_MAX;
		return;
	}
	CPU_ZERO(&pinned.core);
	CPU_SET(sched_getcpu(), &pinned.core);
	pinned.serial++;
	pinned.end = now + LENGTH;
	pinned.members[pinned.count++] = task->tid;
	place(task->tid, &pinned.all_cores, &pinned.core);
	tracer_wake();
}

void affinity_note_call(struct task *task)
{
	const int64_t now = now_us();

	if (!pinned.is_enabled || now < pinned.not_before)
		return;

	scoped_lock(&pinned.lock);
	pinned.streak = now - pinned.last_call < GAP ? pinned.streak + 1 : 0;
	pinned.last_call = now;
	if (pinned.count > 0 && !is_member(task->tid) && is_overtaken(task->tid))
		unpin_early();
	if (pinned.count == 0 && pinned.streak >= STREAK && now >= pinned.not_before)
		start_pinning(task, now);
	if (pinned.count > 0)
		join_as_supervisor();
}

void affinity_before_clone(struct task *parent)
{
	if (!pinned.is_enabled)
		return;

	scoped_lock(&pinned.lock);
	if (pinned.count > 0 && ((parent->clone_flags & CLONE_THREAD) ||
				 is_overtaken(parent->tid) || pinned.count == MOST_MEMBERS))
		unpin_early();
	*clones_pinned(parent) = pinned.count > 0;
}

void affinity_after_clone(struct task *parent, pid_t child)
{
	if (!*clones_pinned(parent))
		return;

	scoped_lock(&pinned.lock);
	if (is_member(parent->tid) && pinned.count < MOST_MEMBERS)
		pinned.members[pinned.count++] = child;
	else
		place(child, &pinned.core, &pinned.all_cores);
}

void affinity_after_takeover(pid_t pid)
{
	scoped_lock(&pinned.lock);
	if (pinned.is_enabled && pinned.not_before != INT64_MAX)
		place(pid, &pinned.core, &pinned.all_cores);
}

void affinity_suspend(bool for_good)
{
	if (!pinned.is_enabled)
		return;

	scoped_lock(&pinned.lock);
	unpin_all(for_good ? INT64_MAX : now_us() + LENGTH);
}

int affinity_service(void)
{
	if (!pinned.is_enabled || pinned.count == 0)
		return -1;

	scoped_lock(&pinned.lock);

	const int64_t left = pinned.end - now_us();

	if (left <= 0) {
		pinned.pause = 0;
		unpin_all(0);
	}
	if (pinned.count == 0)
		return -1;
	join_as_supervisor();
	return (int)(left / 1000 + 1);
}
