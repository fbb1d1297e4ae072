#include "supervisor/ptrace/restart.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "arch/syscalls.h"
#include "base/monotonic.h"
#include "base/proc_stat.h"
#include "protocol/crash.h"
#include "supervisor/notify/call.h"
#include "supervisor/ptrace/emulate.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGWINCH) | BIT(SIGURG))
#define JOB_CONTROL (BIT(SIGCONT) | BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | BIT(SIGTTOU))

/* A timed wait that ignored signals keep starting afresh. */
struct restarted_wait {
	struct call_site call;
	int64_t first;
	int64_t last;
};

TASK_LOCAL(struct restarted_wait, restarted_wait_of, NULL);

static bool blocks(struct task *task, const struct call_site *call, uint64_t flags)
{
	return !(flags & MSG_DONTWAIT) &&
	       !(vfs_descriptor_flags(&task->caller, (int)call->arguments[0]) & O_NONBLOCK);
}

/* For the calls that a worker may let the kernel run, and that can then sleep there. */
static bool may_sleep_in_kernel(struct task *task, const struct call_site *call)
{
	struct statx status;

	switch (call->number) {
	case SYS_wait4:
		return true;
	case SYS_read:
	case SYS_readv:
	case SYS_write:
	case SYS_writev:
		return blocks(task, call, 0) &&
		       task_stat_descriptor(task, (int)call->arguments[0], &status) == 0 &&
		       !S_ISREG(status.stx_mode);
	case SYS_sendmsg:
	case SYS_recvmsg:
		return blocks(task, call, call->arguments[2]);
	case SYS_sendto:
	case SYS_recvfrom:
		return blocks(task, call, call->arguments[3]);
	default:
		return false;
	}
}

/* A signal can end the wait for a worker, though the call itself would never have waited. */
static bool was_waiting_for_worker(struct task *task, const struct call_site *call)
{
	const struct syscall_verdict verdict = supervisor.calls->verdict_under(
		&supervisor.plan->narrowing, call->number, call->arguments);

	return (verdict.action == SYSCALL_SERVE || verdict.action == SYSCALL_CONTINUE ||
		verdict.is_noted) &&
	       !(call_was_continued(task) && may_sleep_in_kernel(task, call));
}

/* Untraced, a task is never woken for the `ignored` signals, and `fatal` ones kill it at once. */
struct signal_masks {
	uint64_t ignored;
	uint64_t fatal;
	uint64_t pending; /* and not blocked */
};

static struct signal_masks masks_of(struct task *task)
{
	scoped_free char *status = NULL;

	if (task_read_proc(task, "status", &status) < 0)
		return (struct signal_masks){0};

	const uint64_t caught = proc_labelled_number(status, "\nSigCgt:", 16);
	const uint64_t ignored =
		(proc_labelled_number(status, "\nSigIgn:", 16) | IGNORED_BY_DEFAULT) & ~caught;
	const uint64_t sent = proc_labelled_number(status, "\nSigPnd:", 16) |
			      proc_labelled_number(status, "\nShdPnd:", 16);

	return (struct signal_masks){ignored, ~(caught | ignored | JOB_CONTROL),
				     sent & ~proc_labelled_number(status, "\nSigBlk:", 16)};
}

bool task_is_dying(struct task *task)
{
	const struct signal_masks masks = masks_of(task);

	return (masks.pending & masks.fatal) || !call_is_awaited(task);
}

bool signal_dumps_core(struct task *task, int signal)
{
	return signal_is_crash(signal) && task->loaded && !task->undumpable &&
	       (masks_of(task).fatal & BIT(signal));
}

/* These fail with EINTR even if no handler runs; see signal(7). */
static bool fails_when_woken(long number)
{
	return syscall_modern_form(number) == SYS_epoll_pwait || number == SYS_rt_sigtimedwait ||
	       moves_bytes(number);
}

/* In milliseconds; negative if there is none, or it is a socket's own. */
static int64_t timeout_of(struct task *task, const struct call_site *call)
{
	struct timespec time;

	if (syscall_modern_form(call->number) == SYS_epoll_pwait)
		return (int)call->arguments[3];
	if (call->number != SYS_rt_sigtimedwait ||
	    guest_read(task, &time, (struct guest_ptr){call->arguments[2]}, sizeof(time)) < 0 ||
	    time.tv_sec < 0 || time.tv_sec > INT32_MAX)
		return -1;
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* A restart winds the time-out back, so a stream of ignored signals could put it off for ever. */
static bool has_timed_out(struct task *task, const struct call_site *call)
{
	struct restarted_wait *wait = restarted_wait_of(task);
	int64_t timeout = timeout_of(task, call);
	int64_t now = monotonic_ms();

	if (timeout < 0)
		return false;
	if (memcmp(&wait->call, call, sizeof(*call)) != 0 || now - wait->last > timeout)
		*wait = (struct restarted_wait){*call, now, now};
	wait->last = now;
	if (now - wait->first <= timeout)
		return false;
	*wait = (struct restarted_wait){0};
	return true;
}

/* With `alone`, no other signal may be waiting that would have woken it too. */
static bool was_woken_for_nothing(struct task *task, int signal, bool alone)
{
	const struct signal_masks masks = masks_of(task);

	return (!signal || (masks.ignored & BIT(signal))) &&
	       !(alone && (masks.pending & ~masks.ignored));
}

bool restart_repair(struct task *task, struct registers *registers, int signal)
{
	struct call_site call = registers_call(registers);
	long result = registers_result(registers);

	if (result > 0)
		return moves_bytes(call.number) && was_woken_for_nothing(task, signal, true) &&
		       emulate_rest(task, registers);
	if (signal && result == RESTART_UNLESS_HANDLER_FORBIDS &&
	    was_waiting_for_worker(task, &call))
		result = RESTART_ALWAYS;
	else if (result != -EINTR || !fails_when_woken(call.number) ||
		 !was_woken_for_nothing(task, signal, false))
		return false;
	else if (has_timed_out(task, &call))
		result = call.number == SYS_rt_sigtimedwait ? -EAGAIN : 0;
	else
		result = RESTART_UNLESS_HANDLED;
	registers_set_result(registers, result);
	return true;
}
