#include "supervisor/tracer.h"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "base/scoped.h"
#include "syscalls/ptrace.h"
#include "supervisor/ptrace/suspend.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/exec/exec.h"
#include "supervisor/fastpath/affinity.h"
#include "syscalls/ipc.h"
#include "supervisor/jobs.h"
#include "supervisor/limits/limits.h"
#include "supervisor/ptrace/newborns.h"
#include "supervisor/ptrace/park.h"
#include "supervisor/ptrace/restart.h"
#include "supervisor/limits/shared_maps.h"
#include "supervisor/guest/signals.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/observe/tracing.h"
#include "supervisor/guest/zombies.h"
#include "vfs/host_edits.h"

enum {
	/* Busy guests must not keep the launcher's orders from being read. */
	ROUND_MS = 5,
	SPOILED_EXEC_LIMIT = 4,
};

struct tracer {
	struct sandbox *sandbox;
	struct host_fd child_signals;
	struct newborns newborns;
	bool is_winding_down; /* the command has ended, or every guest was asked to */
	int status;
	int spoiled_execs;
	bool has_events; /* or errands: the next turn must not wait */
};

int tracer_attach(struct sandbox *sandbox, struct vfs_context *context)
{
	const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
			     PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			     PTRACE_O_TRACECLONE;
	struct task *init = task_create(sandbox, sandbox->init, sandbox->init, context, NULL);
	int sample = 0;

	if (!init)
		return -ENOMEM;
	if (ptrace(PTRACE_SEIZE, sandbox->init, 0, options) < 0)
		return last_error();
	/* Init is a fork of ours, so this address is good there too. */
	return guest_read(init, &sample, (struct guest_ptr){(uint64_t)&sandbox->self},
			  sizeof(sample)) < 0
		       ? -EPERM
		       : 0;
}

/* This fails only if the task has been killed, which the tracer then hears of. */
static void resume(enum __ptrace_request how, pid_t tid, int signal)
{
	ptrace(how, tid, 0, (long)signal);
}

static void go_on(struct sandbox *sandbox, pid_t tid, int signal)
{
	resume(tracing_stops_calls(sandbox) ? PTRACE_SYSCALL : PTRACE_CONT, tid, signal);
}

/* Only the tracer reaps, so an id in its hands is still a guest's. */
static void end_sandbox(struct tracer *tracer)
{
	struct sandbox *sandbox = tracer->sandbox;
	scoped_writer processes = {0};

	if (atomic_exchange(&sandbox->ending, true))
		return;
	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	if (processes.failed)
		abort();
	for (size_t i = 0; i < processes.size / sizeof(pid_t); i++)
		kill(((pid_t *)processes.data)[i], SIGKILL);
	newborns_kill_all(&tracer->newborns);
}

/*
 * An exec has failed in the kernel, or has not run the loader. If a guest changed the path, how far
 * it got says whether that exists on the host, and killing the caller does not hide that from other
 * guests. A lack of memory can do the same by accident, so the first few cost only the caller.
 */
static void on_spoiled_exec(struct tracer *tracer, pid_t tid)
{
	unsigned long unused;
	bool killed_meanwhile = ptrace(PTRACE_GETEVENTMSG, tid, 0, &unused) < 0;

	kill(tid, SIGKILL);
	if (killed_meanwhile || ++tracer->spoiled_execs < SPOILED_EXEC_LIMIT)
		return;
	end_sandbox(tracer);
	sandbox_tell(tracer->sandbox, &(struct supervisor_event){.kind = EVENT_TAMPERED}, NULL);
}

/* A thread that dies in an exec may have taken the first thread's id, and left its own unreported.
 */
static void retire_remaining_threads(struct sandbox *sandbox, pid_t pid)
{
	scoped_writer threads = {0};

	tasks_list(sandbox, pid, &threads);
	for (size_t i = 0; i < threads.size / sizeof(pid_t); i++) {
		scoped_task thread = task_find(sandbox, ((pid_t *)threads.data)[i]);

		if (thread) {
			limits_release_child(thread);
			task_retire(thread);
		}
	}
}

/* The launcher decides how long the other processes may take. */
static bool has_wound_down(struct tracer *tracer)
{
	if (!tracer->is_winding_down)
		return false;
	pthread_mutex_lock(&tracer->sandbox->tasks_lock);

	const size_t count = tracer->sandbox->tasks.count;

	pthread_mutex_unlock(&tracer->sandbox->tasks_lock);
	return count <= 1;
}

static void forget(struct tracer *tracer, const siginfo_t *info)
{
	struct sandbox *sandbox = tracer->sandbox;
	scoped_task task = task_find(sandbox, info->si_pid);

	newborns_claim(&tracer->newborns, info->si_pid);
	if (!task)
		return;

	const int status = info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0)
						       : W_EXITCODE(0, info->si_status);

	tracing_on_end(task, status);
	limits_release_child(task);
	if (task->tid == task->pid)
		zombies_add(sandbox, task->pid);
	task_retire(task);
	attach_on_end(task);
	if (task->tid != task->pid)
		return;
	if (sandbox->thread_has_execed)
		retire_remaining_threads(sandbox, task->pid);
	vfs_process_ended(sandbox->vfs, task->pid);
	ipc_process_ended(sandbox, task->pid);
	limits_note_end(sandbox, task->pid);

	const int commands = jobs_on_end(task, status);

	if (commands >= 0) {
		tracer->status = commands;
		tracer->is_winding_down = true;
	}
	if (task->pid == sandbox->init || has_wound_down(tracer))
		end_sandbox(tracer);
	else if (commands >= 0 && !sandbox->ending)
		jobs_tell_processes(sandbox, &(struct supervisor_event){.kind = EVENT_COMMAND_ENDED,
									.code = commands});
}

static void on_fork(struct tracer *tracer, struct task *parent)
{
	struct sandbox *sandbox = tracer->sandbox;
	struct vfs_context *context = parent->caller.context;
	uint64_t flags = parent->clone_flags;
	unsigned long message;

	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &message) < 0)
		return;

	pid_t tid = (pid_t)message;
	int first_stop = newborns_claim(&tracer->newborns, tid);
	siginfo_t unused;

	/* It may have been killed and reaped already, and its id be someone else's. */
	if (waitid(P_PID, (id_t)tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
		return;

	struct task *child = task_create(sandbox, tid, flags & CLONE_THREAD ? parent->pid : tid,
					 flags & CLONE_FS ? vfs_context_share(context)
							  : vfs_context_copy(context),
					 parent->image);

	if (!child) {
		kill(tid, SIGKILL);
		return;
	}
	huddle_after_clone(parent, tid);
	child->undumpable = parent->undumpable;
	child->filtered = parent->filtered;
	if (flags & CLONE_VM)
		child->address_space = parent->address_space;
	if (!parent->image)
		jobs_on_fork(parent, tid);
	if (first_stop == SIGTRAP)
		go_on(sandbox, tid, 0);
	else if (first_stop)
		resume(PTRACE_LISTEN, tid, 0);
}

static void on_trap(struct task *task, int signal)
{
	struct sandbox *sandbox = task->sandbox;
	bool group_stop = signal != SIGTRAP;

	park_on_trap(task, group_stop);
	if (!group_stop)
		restart_after_trap(task);
	if (group_stop && !task->reported_stop)
		jobs_on_stop(task, signal);
	task->reported_stop = group_stop;
	if (group_stop)
		resume(PTRACE_LISTEN, task->tid, 0);
	else
		go_on(sandbox, task->tid, 0);
}

static void on_signal(struct task *task, int signal)
{
	struct registers registers;

	signal_restore_sender(task);
	if (registers_read(task->tid, &registers) < 0)
		return;
	if (sites_catch_fault(task, &registers, signal))
		signal = 0;
	if (signal == 0 || park_on_signal(task, &registers) ||
	    restart_repair(task, &registers, signal))
		registers_write(task->tid, &registers);
	tracing_on_signal(task, signal);
	go_on(task->sandbox, task->tid, signal);
}

/* Sanitizers ask for an untraced helper. It is traced all the same, and the filter then runs again.
 */
static bool drop_untraced_flag(struct task *task)
{
	struct registers registers;

	if (registers_read(task->tid, &registers) < 0)
		return false;

	struct call_site call = registers_call(&registers);

	if (call.number != SYS_clone || !(call.arguments[0] & CLONE_UNTRACED))
		return false;
	call.arguments[0] &= ~(uint64_t)CLONE_UNTRACED;
	registers_set_call(&registers, &call);
	return registers_write(task->tid, &registers) == 0;
}

static void on_task_stop(struct tracer *tracer, struct task *task, int event, int signal)
{
	scoped_lock(&task->serving);
	if (detain_on_stop(task, event, signal))
		return;
	if (task->in_exec || (signal == SYSCALL_STOP && !tracing_stops_calls(task->sandbox))) {
		on_spoiled_exec(tracer, task->tid);
	} else if (signal == SYSCALL_STOP) {
		tracing_on_call_stop(task);
		go_on(task->sandbox, task->tid, 0);
	} else if (event == PTRACE_EVENT_SECCOMP) {
		if (!shared_maps_on_call(task) && !drop_untraced_flag(task))
			exec_on_call(task);
		task->sandbox->thread_has_execed |= task->in_exec && task->tid != task->pid;
		if (task->in_exec)
			resume(PTRACE_SYSCALL, task->tid, 0);
		else
			go_on(task->sandbox, task->tid, 0);
	} else if (event == PTRACE_EVENT_STOP) {
		on_trap(task, signal);
	} else if (event != 0) {
		on_fork(tracer, task);
		limits_release_child(task);
		go_on(task->sandbox, task->tid, 0);
	} else {
		on_signal(task, signal);
	}
	detain_after_stop(task);
}

static void on_stop(struct tracer *tracer, pid_t tid, int status)
{
	struct sandbox *sandbox = tracer->sandbox;
	int event = status >> 8;

	if (sandbox->ending) {
		kill(tid, SIGKILL);
	} else if (event == PTRACE_EVENT_EXEC) {
		if (exec_on_done(sandbox, tid))
			go_on(sandbox, tid, 0);
		else
			on_spoiled_exec(tracer, tid);
	} else {
		scoped_task task = task_find(sandbox, tid);

		if (task)
			on_task_stop(tracer, task, event, status & 0xff);
		else
			newborns_hold(&tracer->newborns, tid, status & 0xff);
	}
}

/* Returns 1 after an event, 0 if there is none now, and -ECHILD once every task is gone. */
static int handle_event(struct tracer *tracer)
{
	siginfo_t info = {0};

	/* Only a look: a dead task is forgotten before it is reaped, and its id set free. */
	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
		return last_error();

	pid_t tid = info.si_pid;

	if (tid == 0)
		return 0;
	if (info.si_code != CLD_TRAPPED) {
		forget(tracer, &info);
		waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | __WALL);
		return 1;
	}
	info.si_pid = 0;
	if (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL) == 0 && info.si_pid == tid)
		on_stop(tracer, tid, info.si_status);
	return 1;
}

static void take_order(struct tracer *tracer)
{
	struct sandbox *sandbox = tracer->sandbox;
	scoped_parcel_fds fds = {0};
	struct supervisor_order order = {0};

	if (parcel_receive(sandbox->channel, &order, sizeof(order), &fds, 0) != sizeof(order) ||
	    (order.kind == ORDER_END && order.job == 0))
		end_sandbox(tracer);
	else if (order.kind == ORDER_START_JOB)
		jobs_start(sandbox, order.job, &fds);
	else if (order.kind == ORDER_LIST_PROCESSES)
		jobs_tell_processes(sandbox, &(struct supervisor_event){.kind = EVENT_PROCESSES,
									.job = order.job});
	else
		jobs_signal(sandbox, order);
	tracer->is_winding_down |= order.kind == ORDER_SIGNAL_ALL;
	if (has_wound_down(tracer))
		end_sandbox(tracer);
}

static int sooner(int left, int right)
{
	return left < 0 || (right >= 0 && right < left) ? right : left;
}

static void await_work(struct tracer *tracer, int timeout)
{
	struct sandbox *sandbox = tracer->sandbox;
	const bool takes_orders = (sandbox->command || !sandbox->plan->argv[0]) && !sandbox->ending;

	timeout = sooner(timeout, vfs_answers_tick(sandbox->vfs)); /* this may close a bell */

	struct pollfd sources[] = {
		{.fd = tracer->child_signals.raw, .events = POLLIN},
		{.fd = sandbox->tracer_bell.raw, .events = POLLIN},
		{.fd = takes_orders ? sandbox->channel.raw : -1, .events = POLLIN},
		{.fd = vfs_watch_bell(sandbox->vfs).raw, .events = POLLIN},
		{.fd = sandbox->gate.raw, .events = POLLIN},
		{.fd = vfs_freshness_bell(sandbox->vfs).raw, .events = POLLIN},
	};
	struct signalfd_siginfo signal;
	eventfd_t rings;

	timeout =
		sooner(timeout, sooner(park_service(sandbox), newborns_expire(&tracer->newborns)));
	timeout = sooner(timeout, huddle_service(sandbox));
	if (poll(sources, ARRAY_LENGTH(sources), timeout) <= 0)
		return;
	if (sources[0].revents && read(tracer->child_signals.raw, &signal, sizeof(signal)) < 0)
		abort();
	if (sources[1].revents)
		eventfd_read(sandbox->tracer_bell.raw, &rings);
	if (sources[5].revents)
		vfs_freshness_attend(sandbox->vfs);
	if (sources[2].revents)
		take_order(tracer);
	if (sources[3].revents)
		vfs_watch_attend(sandbox->vfs);
	if (sources[4].revents)
		jobs_hear_init(sandbox);
	if (limits_ended_by(sandbox) != LIMIT_NONE)
		end_sandbox(tracer);
}

/* Returns how it ended, as handle_event() does. */
static int handle_events(struct tracer *tracer)
{
	int64_t round_end = monotonic_ms() + ROUND_MS;
	int result = 1;

	while (result > 0 && monotonic_ms() < round_end)
		result = handle_event(tracer);
	return result;
}

bool tracer_turn(struct sandbox *sandbox, int64_t deadline)
{
	struct tracer *tracer = sandbox->tracer;
	int64_t left = deadline - monotonic_ms();

	await_work(tracer, tracer->has_events || left < 0 ? 0 : (left > INT_MAX ? -1 : (int)left));
	errands_accept(sandbox);

	int result = handle_events(tracer);

	tracer->has_events = result > 0;
	return result >= 0;
}

int tracer_run(struct sandbox *sandbox, struct host_fd child_signals)
{
	struct tracer tracer = {.sandbox = sandbox,
				.child_signals = child_signals,
				.status = W_EXITCODE(0, SIGKILL),
				.has_events = true};

	sandbox->tracer = &tracer;
	while (tracer_turn(sandbox, INT64_MAX))
		tracer.has_events |= errands_run_one(sandbox);
	sandbox->tracer = NULL;
	newborns_free(&tracer.newborns);
	return tracer.status;
}
