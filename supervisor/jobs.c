#include "supervisor/jobs.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "supervisor/guest/memory.h"
#include "supervisor/init/init.h"
#include "supervisor/job_plan.h"
#include "supervisor/limits/limits.h"
#include "supervisor/guest/signals.h"
#include "vfs/host_edits.h"

struct job {
	uint32_t id;
	pid_t leader; /* of its session; 0 until that is there, like the next */
	pid_t command;
	int early_signal;
};

#define for_each_job(each, sandbox) for_each_item(struct job, each, (sandbox)->jobs)

static void tell(struct sandbox *sandbox, enum supervisor_event_kind kind, uint32_t id, int code)
{
	struct supervisor_event event = {
		.kind = kind, .job = id, .code = code, .usage.ended_by = limits_ended_by(sandbox)};

	if (kind == EVENT_NOT_STARTED)
		snprintf(event.object, sizeof(event.object), "%s", sandbox->missing_interpreter);
	if (kind == EVENT_NOT_STARTED || kind == EVENT_STARTED)
		sandbox->missing_interpreter[0] = '\0';
	sandbox_tell(sandbox, &event, NULL);
}

static int tell_not_started(struct sandbox *sandbox, uint32_t id, int error)
{
	tell(sandbox, EVENT_NOT_STARTED, id, error);
	return W_EXITCODE(error == ENOENT ? 127 : 126, 0);
}

void jobs_tell_processes(struct sandbox *sandbox, struct supervisor_event *event)
{
	scoped_writer processes = {0};

	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	event->usage.ended_by = limits_ended_by(sandbox);
	sandbox_tell(sandbox, event, &processes);
}

static void finish(struct sandbox *sandbox, struct job *job, int status)
{
	jobs_tell_processes(sandbox, &(struct supervisor_event){.kind = EVENT_JOB_ENDED,
								.job = job->id,
								.code = status,
								.pid = job->leader});
	sandbox->jobs.size -= sizeof(*job);
	*job = *(struct job *)(sandbox->jobs.data + sandbox->jobs.size);
}

static struct job *find_by_id(struct sandbox *sandbox, uint32_t id)
{
	for_each_job(job, sandbox) {
		if (job->id == id)
			return job;
	}
	return NULL;
}

/* By its command, or by its leader while it has no command. */
static struct job *find_by_process(struct sandbox *sandbox, pid_t pid)
{
	for_each_job(job, sandbox) {
		if ((job->command ? job->command : job->leader) == pid)
			return job;
	}
	return NULL;
}

void jobs_start(struct sandbox *sandbox, uint32_t id, const struct parcel_fds *fds)
{
	int err = fds->count < JOB_TERMINAL_FD || fds->count > JOB_FD_COUNT ? -EINVAL : 0;

	vfs_expire_all(sandbox->vfs);
	if (err == 0 && fds->count == JOB_FD_COUNT)
		err = vfs_add_terminal(sandbox->vfs, fds->items[JOB_TERMINAL_FD]);
	if (err == 0)
		err = parcel_send(sandbox->gate, &id, sizeof(id), fds, MSG_DONTWAIT);
	if (err == 0)
		wire_put_raw(&sandbox->jobs, &(struct job){.id = id}, sizeof(struct job));
	if (err < 0 || sandbox->jobs.failed)
		tell(sandbox, EVENT_JOB_ENDED, id,
		     tell_not_started(sandbox, id, err < 0 ? -err : ENOMEM));
}

void jobs_hear_init(struct sandbox *sandbox)
{
	uint32_t id;

	if (recv(sandbox->gate.raw, &id, sizeof(id), MSG_DONTWAIT) != sizeof(id)) {
		host_fd_close(&sandbox->gate);
		return;
	}

	struct job *job = find_by_id(sandbox, id);

	if (job)
		finish(sandbox, job, tell_not_started(sandbox, id, EAGAIN));
}

static void signal_command(struct sandbox *sandbox, pid_t command, bool whole_group, int signal)
{
	const siginfo_t info = signal_from(sandbox->init, signal, SI_USER);

	/* For a moment after its start, the command is still in its parent's group. */
	if (!whole_group || signal_group(sandbox, sandbox->init, getpgid(command), signal) < 0)
		signal_process(sandbox, command, &info);
}

void jobs_signal(struct sandbox *sandbox, struct supervisor_order order)
{
	struct job *job = find_by_id(sandbox, order.job);
	const pid_t command = job ? job->command : order.job == 0 ? sandbox->command : 0;
	const int signal = order.kind == ORDER_END ? SIGKILL : order.signal;

	if (order.kind == ORDER_SIGNAL_ALL)
		signal_group(sandbox, sandbox->init, 1, signal);
	else if (order.kind == ORDER_KILL_PROCESS)
		signal_command(sandbox, order.signal, false, SIGKILL);
	else if (command > 0)
		signal_command(sandbox, command, order.kind != ORDER_SIGNAL_COMMAND, signal);
	else if (job && signal != SIGCONT)
		job->early_signal = signal;
}

void jobs_on_fork(struct task *parent, pid_t child)
{
	struct sandbox *sandbox = parent->sandbox;
	struct job *job = find_by_process(sandbox, parent->pid);
	uint32_t id = 0;

	if (job && !job->command) {
		job->command = child;
		if (job->early_signal)
			signal_command(sandbox, child, false, job->early_signal);
	} else if (parent->pid == sandbox->init &&
		   guest_read(parent, &id, (struct guest_ptr){(uint64_t)&init_job_in_hand},
			      sizeof(id)) == 0) {
		job = find_by_id(sandbox, id);
		*(job ? &job->leader : &sandbox->command) = child;
	}
}

static void tell_of_command(struct task *task, enum supervisor_event_kind kind, int code)
{
	const struct job *job = find_by_process(task->sandbox, task->tid);

	if (job || task->tid == task->sandbox->command)
		tell(task->sandbox, kind, job ? job->id : 0, code);
}

void jobs_on_start(struct task *task)
{
	tell_of_command(task, EVENT_STARTED, 0);
}

void jobs_on_stop(struct task *task, int signal)
{
	tell_of_command(task, EVENT_STOPPED, signal);
}

int jobs_on_end(struct task *task, int status)
{
	struct sandbox *sandbox = task->sandbox;
	struct job *job = find_by_process(sandbox, task->pid);

	if (!job && task->pid != sandbox->command)
		return -1;
	/* Until its exec the command is our own code, which exits with the errno. */
	if (WIFEXITED(status) && !task->image)
		status = tell_not_started(sandbox, job ? job->id : 0, WEXITSTATUS(status));
	if (job)
		finish(sandbox, job, status);
	else
		sandbox->command = -1; /* a leftover's child may get its id */
	return job ? -1 : status;
}
