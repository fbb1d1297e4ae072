#include "supervisor/ptrace/replace_fds.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "base/proc_stat.h"
#include "supervisor/ptrace/replace_maps.h"

enum {
	/* A thread in vfork cannot stop. Its process is then left as it is. */
	PATIENCE_MS = 1000,
	/* The end of an exec makes no event, so the tracer looks again this soon. */
	RETRY_MS = 2,
	/* A position that no reader is likely to be at, and that every file system takes. */
	MARK = INT32_MAX - 0xc0d0,
};

struct stale_fd {
	struct task *thread; /* a suspended thread of the process that has it */
	struct vfs_stale_fd descriptor;
	enum {
		UNTOUCHED,
		CHOSEN, /* it is of the description that is being replaced */
		REPLACED,
	} state;
};

/* The replacement under way. There is at most one, since requests run one at a time. */
static struct replacement {
	int64_t deadline;
	struct pid_list processes; /* all that were found with a stale descriptor */
	size_t processes_done;
	VECTOR(struct task *) threads; /* all that were asked to stop, each with a reference */
	VECTOR(struct stale_fd) fds;
	size_t fds_done;
	struct stale_fd *first; /* the first descriptor of the description in hand */
	struct host_fd copy;	/* what that description becomes */
} job;

/* A first thread that has ended stays until the others have, and never stops. */
static bool has_ended(struct task *task)
{
	scoped_free char *text = NULL;

	return task_read_proc(task, "stat", &text) < 0 ||
	       proc_stat_field(text, PROC_STAT_STATE)[0] == 'Z';
}

static void add_stale_fds(struct task *thread)
{
	scoped_vector struct vfs_stale_fds found = {0};

	vfs_list_stale_fds(thread->tid, &found);
	vector_for_each(descriptor, &found)
		vector_push(&job.fds, (struct stale_fd){thread, *descriptor, UNTOUCHED});
	replace_maps_add(thread);
}

/* Returns false while some thread has yet to stop. A process that never will is passed over. */
static bool suspend_process(pid_t pid)
{
	struct task *suspended = NULL;
	bool is_complete = true;

	for_each_task(each, pid) {
		struct task *thread = each.task;

		/* Its own filter might kill it for our calls. */
		if (each.ids.failed || thread->filtered ||
		    suspend_is_wanted(thread, SUSPEND_FOR_GUEST))
			return true;
		if (!suspend_is_wanted(thread, SUSPEND_FOR_REPLACEMENT) &&
		    vector_push(&job.threads, thread))
			suspend_begin(task_retain(thread), SUSPEND_FOR_REPLACEMENT);
		if (task_is_suspended(thread) && suspend_is_wanted(thread, SUSPEND_FOR_REPLACEMENT))
			suspended = thread;
		else if (thread->tid != pid || !has_ended(thread))
			is_complete = false;
	}
	if (is_complete && suspended)
		add_stale_fds(suspended);
	return is_complete;
}

/* Returns whether it found any that it had not seen: until they stop, they can have children. */
static bool find_processes(void)
{
	for_each_task(each, TASKS_PROCESSES) {
		scoped_vector struct vfs_stale_fds found = {0};
		bool is_known = false;

		vector_for_each(earlier, &job.processes)
			is_known |= *earlier == each.task->pid;
		if (!is_known)
			vfs_list_stale_fds(each.task->pid, &found);
		if (found.count > 0 || (!is_known && replace_maps_has_any(each.task)))
			vector_push(&job.processes, each.task->pid);
	}
	return job.processes_done < job.processes.count;
}

static long finish(UNUSED struct request *request)
{
	vector_for_each(thread, &job.threads) {
		suspend_end(*thread, SUSPEND_FOR_REPLACEMENT);
		task_release(thread);
	}
	vector_clear(&job.threads);
	vector_clear(&job.processes);
	vector_clear(&job.fds);
	return RESTART_ALWAYS;
}

static bool may_share_first(const struct stale_fd *other)
{
	return other->state == UNTOUCHED &&
	       same_file(job.first->descriptor.file, other->descriptor.file) &&
	       job.first->descriptor.position == other->descriptor.position;
}

static long seek_first(off_t position, request_step *next)
{
	return request_inject(job.first->thread, SYS_lseek,
			      (uint64_t[6]){job.first->descriptor.number, position, SEEK_SET},
			      next);
}

/* The steps of the request follow, the last one first. They go round once for each description. */
static request_step choose_description;

static long replace_chosen(UNUSED struct request *request)
{
	vector_for_each(fd, &job.fds) {
		if (fd->state != CHOSEN)
			continue;
		fd->state = REPLACED;
		return request_offer(fd->thread,
				     (struct offer){job.copy, fd->descriptor.number,
						    fd->descriptor.flags & O_CLOEXEC},
				     replace_chosen);
	}
	host_fd_close(&job.copy);
	return request_wait(0, choose_description);
}

/* Docker refuses kcmp(2), so we move a description's position and see which others move. */
static long choose_sharers(struct request *request)
{
	if (request->result != MARK)
		return replace_chosen(request);
	vector_for_each(other, &job.fds) {
		if (may_share_first(other) &&
		    vfs_descriptor_position(other->thread->tid, other->descriptor.number) == MARK)
			other->state = CHOSEN;
	}
	return seek_first(job.first->descriptor.position, replace_chosen);
}

static long choose_description(struct request *request)
{
	while (job.fds_done < job.fds.count) {
		job.first = &job.fds.items[job.fds_done++];
		if (job.first->state != UNTOUCHED ||
		    vfs_reopen_stale_fd(&job.first->descriptor, &job.copy) < 0)
			continue;
		job.first->state = CHOSEN;
		vector_for_each(other, &job.fds) {
			if (may_share_first(other))
				return seek_first(MARK, choose_sharers);
		}
		return replace_chosen(request);
	}
	return replace_maps_run(request, finish);
}

static long suspend_processes(struct request *request)
{
	do {
		for (; job.processes_done < job.processes.count; job.processes_done++) {
			if (!suspend_process(job.processes.items[job.processes_done]) &&
			    monotonic_ms() < job.deadline)
				return request_wait(RETRY_MS, suspend_processes);
		}
	} while (monotonic_ms() < job.deadline && find_processes());
	return choose_description(request);
}

long replace_fds_begin(struct request *request)
{
	job = (struct replacement){.deadline = monotonic_ms() + PATIENCE_MS, .copy = HOST_FD_NONE};
	replace_maps_begin();
	return find_processes() ? suspend_processes(request) : replace_maps_run(request, finish);
}
