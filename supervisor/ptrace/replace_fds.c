#include "supervisor/ptrace/replace_fds.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "base/proc_stat.h"
#include "base/scoped.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/guest/memory.h"
#include "protocol/loader.h"
#include "supervisor/tracer.h"

enum {
	/* A thread in vfork cannot stop. Its process is then left as it is. */
	PATIENCE_MS = 1000,
	/* A position that no reader is likely to be at, and that every file system takes. */
	MARK = INT32_MAX - 0xc0d0,
};

struct holding {
	struct task *task; /* a stopped thread of the process */
	struct vfs_lagging descriptor;
	bool done;
};

struct following {
	struct task *caller;
	int64_t deadline;
	struct wire_writer detained; /* of struct task *, each with a reference */
	struct wire_writer holdings;
};

/* A first thread that has ended stays until the others have, and never stops. */
static bool has_ended(struct task *task)
{
	scoped_free char *text = NULL;

	return task_read_proc(task, "stat", &text) < 0 ||
	       proc_stat_field(text, PROC_STAT_STATE)[0] == 'Z';
}

static void detain(struct following *following, struct task *thread)
{
	struct task **slot = wire_reserve(&following->detained, sizeof(struct task *));

	if (!slot)
		return;
	thread->references++;
	*slot = thread;
	detain_begin(thread);
}

/* Returns 1 and one of them once all have stopped, 0 if some have not, and -1 if they never will.
 */
static int ask_threads(struct following *following, pid_t pid, struct task **stopped)
{
	struct sandbox *sandbox = following->caller->sandbox;
	scoped_writer threads = {0};
	int result = 1;

	*stopped = NULL;
	tasks_list(sandbox, pid, &threads);
	for_each_item(pid_t, tid, threads) {
		scoped_task thread = task_find(sandbox, *tid);

		/* Its own filter might kill it for our calls. */
		if (!thread || thread->filtered || thread->detention.holder)
			return -1;
		if (thread->detention.state == DETENTION_NONE)
			detain(following, thread);
		if (thread->detention.state == DETENTION_STOPPED)
			*stopped = thread;
		else if (*tid != pid || !has_ended(thread))
			result = 0;
	}
	return threads.failed || threads.size == 0 ? -1 : result;
}

static struct task *stop_process(struct following *following, pid_t pid)
{
	struct task *stopped = NULL;
	int result;

	while ((result = ask_threads(following, pid, &stopped)) == 0) {
		int64_t now = monotonic_ms();

		/* The end of an exec makes no event, so this looks again soon. */
		if (now >= following->deadline || !tracer_turn(following->caller->sandbox, now + 2))
			return NULL;
	}
	return result > 0 ? stopped : NULL;
}

static void add_holdings(struct following *following, struct task *task)
{
	scoped_writer found = {0};

	vfs_list_lagging(task->sandbox->vfs, task->tid, &found);
	for_each_item(struct vfs_lagging, descriptor, found)
		wire_put_raw(&following->holdings, &(struct holding){task, *descriptor, false},
			     sizeof(struct holding));
}

/* Returns whether it found any that it had not seen: until they stop, they can have children. */
static bool stop_holders(struct following *following, struct wire_writer *seen)
{
	struct sandbox *sandbox = following->caller->sandbox;
	scoped_writer processes = {0};
	size_t seen_before = seen->size;

	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	for_each_item(pid_t, pid, processes) {
		scoped_writer found = {0};
		bool known = false;

		for_each_item(pid_t, earlier, *seen)
			known |= *earlier == *pid;
		if (!known)
			vfs_list_lagging(sandbox->vfs, *pid, &found);
		if (found.size == 0)
			continue;
		wire_put_raw(seen, pid, sizeof(*pid));

		struct task *stopped = stop_process(following, *pid);

		if (stopped)
			add_holdings(following, stopped);
	}
	return seen->size > seen_before;
}

static long seek(const struct holding *holding, off_t position)
{
	return detain_call(holding->task, SYS_lseek,
			   (uint64_t[6]){holding->descriptor.number, position, SEEK_SET});
}

static void replace(struct holding *holding, struct host_fd file)
{
	struct task *task = holding->task;

	holding->done = true;
	pthread_mutex_lock(&task->serving);
	task->replacement = (struct replacement){file, holding->descriptor.number,
						 holding->descriptor.flags & O_CLOEXEC, true};
	pthread_mutex_unlock(&task->serving);
	detain_call(task, SYS_prctl, (uint64_t[6]){FOLLOW_REQUEST});

	scoped_lock(&task->serving);
	task->replacement.pending = false;
}

static bool may_share(const struct holding *left, const struct holding *right)
{
	return left != right && !right->done &&
	       same_file(left->descriptor.file, right->descriptor.file) &&
	       left->descriptor.position == right->descriptor.position;
}

/* Docker refuses kcmp(2), so a shared description is told by moving it and seeing what else moves.
 */
static void list_sharers(struct following *following, struct holding *first,
			 struct wire_writer *out)
{
	struct vfs *vfs = following->caller->sandbox->vfs;
	bool marked = false;

	for_each_item(struct holding, other, following->holdings) {
		if (!may_share(first, other))
			continue;
		if (!marked && seek(first, MARK) != MARK)
			return;
		marked = true;
		if (vfs_descriptor_position(vfs, other->task->tid, other->descriptor.number) ==
		    MARK)
			wire_put_raw(out, &other, sizeof(struct holding *));
	}
	if (marked)
		seek(first, first->descriptor.position);
}

static void replace_description(struct following *following, struct holding *first)
{
	scoped_writer sharers = {0};
	scoped_fd file = HOST_FD_NONE;

	if (vfs_open_lagging(first->task->sandbox->vfs, &first->descriptor, &file) < 0)
		return;
	list_sharers(following, first, &sharers);
	replace(first, file);
	for_each_item(struct holding *, sharer, sharers)
		replace(*sharer, file);
}

static long follow(struct task *caller, const uint64_t unused[4])
{
	struct following following = {.caller = caller, .deadline = monotonic_ms() + PATIENCE_MS};
	scoped_writer seen = {0};

	(void)unused;
	while (stop_holders(&following, &seen) && monotonic_ms() < following.deadline)
		continue;
	for_each_item(struct holding, holding, following.holdings) {
		if (!holding->done)
			replace_description(&following, holding);
	}
	for_each_item(struct task *, thread, following.detained) {
		detain_end(*thread);
		task_release(thread);
	}
	wire_writer_free(&following.detained);
	wire_writer_free(&following.holdings);
	return RESTART_ALWAYS;
}

long follow_request(struct task *task)
{
	return errand_request(task, follow, NULL);
}

long follow_serve(struct task *task)
{
	const struct replacement *replacement = &task->replacement;

	if (!replacement->pending)
		return -EINVAL;
	return guest_replace_fd(task, (struct guest_fd){replacement->number}, replacement->file,
				replacement->close_on_exec);
}
