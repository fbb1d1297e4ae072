#include "supervisor/tracer.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/credentials/credentials.h"
#include "supervisor/exec/exec.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/guest/signals.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/jobs.h"
#include "supervisor/limits/limits.h"
#include "supervisor/limits/metering.h"
#include "supervisor/net_hooks.h"
#include "supervisor/observe/crashes.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/observe/tracing.h"
#include "supervisor/ptrace/early_stops.h"
#include "supervisor/ptrace/emulate.h"
#include "supervisor/ptrace/park.h"
#include "supervisor/ptrace/restart.h"
#include "supervisor/ptrace/suspend.h"

enum {
	SPOILED_EXEC_LIMIT = 4,
};

static struct {
	bool is_winding_down; /* the command has ended, or every guest was asked to */
	int status;
	int spoiled_execs;
	bool thread_has_execed; /* some thread other than a first one has tried */
} tracer = {.status = W_EXITCODE(0, SIGKILL)};

/* Whether the task's latest trap was a group stop, so that a further one is no news. */
TASK_LOCAL(bool, is_in_group_stop, NULL);

int tracer_attach(struct vfs_context *context)
{
	const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
			     PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			     PTRACE_O_TRACECLONE;
	struct task *init = task_create(supervisor.init, supervisor.init, context, NULL);
	int sample = 0;

	if (!init)
		return -ENOMEM;
	if (ptrace(PTRACE_SEIZE, supervisor.init, 0, options) < 0)
		return last_error();
	/* Init is a fork of ours, so this address is good there too. */
	return guest_read(init, &sample, (struct guest_ptr){(uint64_t)&supervisor.self},
			  sizeof(sample)) < 0
		       ? -EPERM
		       : 0;
}

/* For a task that is new, or has a new program. */
static void resume(pid_t tid)
{
	resume_as_asked(tid, (struct resumption){.stops_calls = tracing_stops_calls()});
}

static void resume_task(struct task *task, int signal)
{
	const enum stop_state state = stop_state_of(task);
	/* An exec must be caught if it returns. */
	const bool stops_calls = tracing_stops_calls() || state == STOP_EXECING;
	/* Any stop cancels a trap that the tracer has asked for, so it asks again. */
	const bool wants_trap =
		state == STOP_PARKING || state == STOP_WAKING || suspend_is_pending(task);

	tracee_resume(&task->tracee, (struct resumption){signal, stops_calls, wants_trap});
}

/* Only the tracer reaps, so an id in its hands is still a guest's. */
void tracer_end_sandbox(void)
{
	if (!sandbox_begin_ending())
		return;

	scoped_vector struct pid_list processes = tasks_list(TASKS_PROCESSES);

	if (processes.failed)
		abort();
	vector_for_each(pid, &processes)
		kill(*pid, SIGKILL);
	early_stops_expire();
}

/*
 * An exec has failed in the kernel, or has not run the loader. If a guest changed the path, how far
 * it got says whether that exists on the host, and killing the caller does not hide that from other
 * guests. A lack of memory can do the same by accident, so the first few cost only the caller.
 */
static void on_spoiled_exec(pid_t tid)
{
	unsigned long unused;
	bool killed_meanwhile = ptrace(PTRACE_GETEVENTMSG, tid, 0, &unused) < 0;

	kill(tid, SIGKILL);
	if (killed_meanwhile || ++tracer.spoiled_execs < SPOILED_EXEC_LIMIT)
		return;
	tracer_end_sandbox();
	launcher_send(&(struct supervisor_event){.kind = EVENT_TAMPERED}, NULL);
}

/* A thread that dies in an exec may have taken its leader's id, and left its own unreported. */
static void retire_remaining_threads(pid_t pid)
{
	for_each_task(each, pid) {
		limits_release_child(each.task);
		task_retire(each.task);
	}
}

/* The launcher decides how long the other processes may take. */
static bool has_wound_down(void)
{
	return tracer.is_winding_down && tasks_count() <= 1;
}

static void forget(const siginfo_t *info)
{
	scoped_task task = task_find(info->si_pid);

	early_stops_claim(info->si_pid);
	if (!task)
		return;

	const int status = info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0)
						       : W_EXITCODE(0, info->si_status);

	tracing_on_end(task, status);
	evidence_note_process(EVENT_ENDED, task, status);
	limits_release_child(task);
	if (task->tid == task->pid)
		zombies_add(task->pid);
	task_retire(task);
	supervisor.calls->task_ended(task);
	if (task->tid != task->pid)
		return;
	if (tracer.thread_has_execed)
		retire_remaining_threads(task->pid);
	vfs_process_ended(task->pid);
	metering_note_end(task->pid);

	const int commands = jobs_on_end(task, status);

	if (commands >= 0) {
		tracer.status = commands;
		tracer.is_winding_down = true;
	}
	if (task->pid == supervisor.init || has_wound_down())
		tracer_end_sandbox();
	else if (commands >= 0 && !sandbox_is_ending())
		jobs_tell_processes(
			&(struct supervisor_event){.kind = EVENT_COMMAND_ENDED, .code = commands});
}

static void on_fork(struct task *parent)
{
	struct vfs_context *context = parent->caller.context;
	uint64_t flags = parent->clone_flags;
	unsigned long message;

	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &message) < 0)
		return;

	pid_t tid = (pid_t)message;
	int first_stop = early_stops_claim(tid);
	siginfo_t unused;

	/* It may have been killed and reaped already, and its id be someone else's. */
	if (waitid(P_PID, (id_t)tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
		return;

	struct task *child = task_create(tid, flags & CLONE_THREAD ? parent->pid : tid,
					 flags & CLONE_FS ? vfs_context_share(context)
							  : vfs_context_copy(context),
					 parent->loaded);

	if (!child) {
		kill(tid, SIGKILL);
		return;
	}
	evidence_note_process(EVENT_FORKED, child, parent->loaded ? parent->pid : 0);
	affinity_after_clone(parent, tid);
	child->undumpable = parent->undumpable;
	child->filtered = parent->filtered;
	credentials_inherit(child, parent);
	if (!(flags & CLONE_THREAD))
		net_note_fork(parent->pid);
	if (flags & CLONE_VM)
		child->address_space = parent->address_space;
	if (!parent->loaded)
		jobs_on_fork(parent, tid);
	if (first_stop == SIGTRAP)
		resume(tid);
	else if (first_stop)
		ptrace(PTRACE_LISTEN, tid, 0, 0);
}

static void on_trap(struct task *task, int signal)
{
	bool group_stop = signal != SIGTRAP;
	struct registers registers;

	park_on_trap(task, !group_stop);
	if (!group_stop && registers_read(&task->tracee, &registers) == 0 &&
	    restart_repair(task, &registers, 0))
		registers_write(&task->tracee, &registers);
	if (group_stop && !*is_in_group_stop(task))
		jobs_on_stop(task, signal);
	*is_in_group_stop(task) = group_stop;
	if (group_stop)
		ptrace(PTRACE_LISTEN, task->tid, 0, 0);
	else
		resume_task(task, 0);
}

static void on_signal(struct task *task, int signal)
{
	struct registers registers;

	signal_restore_sender(task);
	if (registers_read(&task->tracee, &registers) < 0)
		return;
	if (call_sites_catch_fault(task, &registers, signal))
		signal = 0;
	if (signal == 0 || park_on_signal(task, &registers) ||
	    restart_repair(task, &registers, signal))
		registers_write(&task->tracee, &registers);
	if (net_hooks_own_signal(task, signal))
		signal = 0;
	tracing_on_signal(task, signal);
	if (!crashes_hold(task, signal))
		resume_task(task, signal);
}

static void on_seccomp_stop(struct task *task)
{
	struct registers registers;

	/* This fails only if the task has been killed, and the kernel then skips the call. */
	if (registers_read(&task->tracee, &registers) < 0)
		return;

	struct call_site call = registers_call(&registers);

	if (call.number == SYS_clone && (call.arguments[0] & CLONE_UNTRACED)) {
		/* Sanitizers ask for an untraced helper. The filter runs again without the flag. */
		call.arguments[0] &= ~(uint64_t)CLONE_UNTRACED;
		registers_resubmit_call(&registers, &call);
	} else if (narrowed_fate_of(call.number) == NARROWED_IN_LOADER) {
		tracing_note_diverted(task, emulate_at_stop(task, &registers));
	} else if (!credentials_on_call(task, &registers)) {
		exec_on_call(task, &registers);
	}
	registers_write(&task->tracee, &registers);
	tracer.thread_has_execed |= stop_state_of(task) == STOP_EXECING && task->tid != task->pid;
}

static void on_task_stop(struct task *task, int event, int signal)
{
	scoped_lock(&task->serving);
	if (event == PTRACE_EVENT_STOP)
		net_hooks_on_trap(task);
	if (suspend_on_stop(task, event, signal))
		return;
	if (stop_state_of(task) == STOP_EXECING ||
	    (signal == SYSCALL_STOP && !tracing_stops_calls())) {
		on_spoiled_exec(task->tid);
	} else if (signal == SYSCALL_STOP) {
		tracing_on_call_stop(task);
		resume_task(task, 0);
	} else if (event == PTRACE_EVENT_SECCOMP) {
		on_seccomp_stop(task);
		resume_task(task, 0);
	} else if (event == PTRACE_EVENT_STOP) {
		on_trap(task, signal);
	} else if (event != 0) {
		on_fork(task);
		limits_release_child(task);
		resume_task(task, 0);
	} else {
		on_signal(task, signal);
	}
}

static void on_stop(pid_t tid, int status)
{
	int event = status >> 8;

	if (sandbox_is_ending()) {
		kill(tid, SIGKILL);
	} else if (event == PTRACE_EVENT_EXEC) {
		if (exec_on_done(tid, jobs_on_start))
			resume(tid);
		else
			on_spoiled_exec(tid);
	} else {
		scoped_task task = task_find(tid);

		if (!task)
			early_stops_add(tid, status & 0xff);
		else if (tracee_takes_stop(&task->tracee, event, status & 0xff))
			resume_task(task, 0);
		else
			on_task_stop(task, event, status & 0xff);
	}
}

int tracer_handle_event(void)
{
	siginfo_t info = {0};

	/* Only a look: a dead task is forgotten before it is reaped, and its id set free. */
	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
		return last_error();

	pid_t tid = info.si_pid;

	if (tid == 0)
		return 0;
	if (info.si_code != CLD_TRAPPED) {
		forget(&info);
		waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | __WALL);
		return 1;
	}
	info.si_pid = 0;
	if (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL) == 0 && info.si_pid == tid)
		on_stop(tid, info.si_status);
	return 1;
}

void tracer_wind_down(void)
{
	tracer.is_winding_down = true;
	if (has_wound_down())
		tracer_end_sandbox();
}

int tracer_command_status(void)
{
	return tracer.status;
}
