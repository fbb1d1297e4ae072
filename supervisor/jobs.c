#include "supervisor/jobs.h"

#include <sys/wait.h>

#include "base/monotonic.h"
#include "protocol/job.h"
#include "supervisor/alarms.h"
#include "supervisor/exec/prepare.h"
#include "supervisor/guest/memory.h"
#include "supervisor/guest/signals.h"
#include "supervisor/init/init.h"
#include "supervisor/limits/limits.h"

struct job {
	uint32_t id;
	pid_t leader;  /* of its session; 0 until it has been forked */
	pid_t command; /* 0 until it has been forked */
	int early_signal;
	uint64_t deadline; /* or 0 */
};

static VECTOR(struct job) jobs;
static pid_t own_command;
static bool own_timed_out;

bool jobs_are_ready(void)
{
	return own_command || !supervisor.plan->argv[0];
}

static void tell(enum supervisor_event_kind kind, uint32_t id, pid_t pid, int code)
{
	struct supervisor_event event = {.kind = kind, .job = id, .code = code, .pid = pid};

	event.usage.ended_by = limits_ended_by();
	if (kind == EVENT_NOT_STARTED)
		exec_take_missing_interpreter(event.object);
	else if (kind == EVENT_STARTED)
		exec_take_missing_interpreter((char[PATH_MAX]){0});
	launcher_send(&event, NULL);
}

static int tell_not_started(uint32_t id, int error)
{
	tell(EVENT_NOT_STARTED, id, 0, error);
	return W_EXITCODE(error == ENOENT ? 127 : 126, 0);
}

void jobs_tell_processes(struct supervisor_event *event)
{
	scoped_vector struct pid_list ids = tasks_list(TASKS_PROCESSES);
	scoped_writer processes = {.failed = ids.failed};

	vector_for_each(id, &ids)
		wire_put_raw(&processes, id, sizeof(*id));
	event->usage.ended_by = limits_ended_by();
	event->usage.timed_out |= event->job == 0 && own_timed_out;
	launcher_send(event, &processes);
}

static void finish(struct job *job, int status)
{
	jobs_tell_processes(
		&(struct supervisor_event){.kind = EVENT_JOB_ENDED,
					   .job = job->id,
					   .code = status,
					   .pid = job->leader,
					   .usage.timed_out = alarms_cancel(job->command)});
	vector_remove(&jobs, job);
}

static struct job *find_by_id(uint32_t id)
{
	vector_for_each(job, &jobs) {
		if (job->id == id)
			return job;
	}
	return NULL;
}

/* By its command, or by its leader while it has no command. */
static struct job *find_by_process(pid_t pid)
{
	vector_for_each(job, &jobs) {
		if ((job->command ? job->command : job->leader) == pid)
			return job;
	}
	return NULL;
}

void jobs_start(uint32_t id, int timeout, const struct passed_fds *fds)
{
	const uint64_t deadline = timeout > 0 ? precise_ms() + timeout : 0;
	int err = fds->count < JOB_TERMINAL_FD || fds->count > JOB_FD_COUNT ? -EINVAL : 0;

	vfs_expire_all();
	if (err == 0 && deadline)
		err = alarms_start();
	if (err == 0)
		err = seqpacket_send(supervisor.to_init, &(struct init_job){id},
				     sizeof(struct init_job), fds, MSG_DONTWAIT);
	if (err == 0 && !vector_push(&jobs, (struct job){.id = id, .deadline = deadline}))
		err = -ENOMEM;
	if (err < 0)
		tell(EVENT_JOB_ENDED, id, 0, tell_not_started(id, -err));
}

void jobs_hear_init(void)
{
	struct init_job failed;

	if (recv(supervisor.to_init.raw, &failed, sizeof(failed), MSG_DONTWAIT) != sizeof(failed)) {
		host_fd_close(&supervisor.to_init);
		return;
	}

	struct job *job = find_by_id(failed.id);

	if (job)
		finish(job, tell_not_started(job->id, EAGAIN));
}

void jobs_signal(struct supervisor_order order)
{
	struct job *job = find_by_id(order.job);
	const pid_t command = job ? job->command : order.job == 0 ? own_command : 0;
	const int signal = order.kind == ORDER_END ? SIGKILL : order.signal;

	if (order.kind == ORDER_SIGNAL_ALL)
		signal_group(supervisor.init, 1, signal);
	else if (order.kind == ORDER_KILL_PROCESS)
		signal_command(order.signal, false, SIGKILL);
	else if (command > 0)
		signal_command(command, order.kind != ORDER_SIGNAL_COMMAND, signal);
	else if (job && signal != SIGCONT)
		job->early_signal = signal;
}

void jobs_on_fork(struct task *parent, pid_t child)
{
	struct job *job = find_by_process(parent->pid);
	uint32_t id = 0;

	if (job && !job->command) {
		job->command = child;
		alarms_set(child, job->deadline);
		if (job->early_signal)
			signal_command(child, false, job->early_signal);
	} else if (parent->pid == supervisor.init &&
		   guest_read(parent, &id, (struct guest_ptr){(uint64_t)&init_job_in_hand},
			      sizeof(id)) == 0) {
		job = find_by_id(id);
		*(job ? &job->leader : &own_command) = child;
		alarms_set(child, job ? 0 : supervisor.plan->deadline);
	}
}

static void tell_of_command(struct task *task, enum supervisor_event_kind kind, int code)
{
	const struct job *job = find_by_process(task->tid);

	if (job || task->tid == own_command)
		tell(kind, job ? job->id : 0, task->tid, code);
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
	struct job *job = find_by_process(task->pid);

	if (!job && task->pid != own_command)
		return -1;
	/* Until its exec the command is our own code, which exits with the errno. */
	if (WIFEXITED(status) && !task->loaded)
		status = tell_not_started(job ? job->id : 0, WEXITSTATUS(status));
	if (job) {
		finish(job, status);
		return -1;
	}
	own_timed_out = alarms_cancel(own_command);
	own_command = -1; /* a leftover's child may get its id */
	return status;
}

bool jobs_have_timed_out(void)
{
	return supervisor.plan->argv[0] ? own_timed_out : alarms_cancel(supervisor.init);
}
