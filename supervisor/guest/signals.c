#include "supervisor/guest/signals.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/guest/signal_rights.h"
#include "supervisor/guest/zombies.h"

/* Only the kernel may queue a signal with the codes of kill and tgkill, so they travel here. */
#define RELAYED 0x636f7200
#define RELAYED_CODE_MASK 0xff

static _Atomic pid_t last_group_sender;

static uid_t real_user_of(pid_t pid)
{
	scoped_task task = task_find(pid);

	return task_credentials(task)->user.real;
}

siginfo_t signal_from(pid_t sender, int signal, int code)
{
	siginfo_t info = {
		.si_signo = signal,
		.si_code = SI_QUEUE,
		.si_errno = RELAYED | (code & RELAYED_CODE_MASK),
	};

	info.si_pid = sender;
	info.si_uid = real_user_of(sender);
	return info;
}

void signal_restore_sender(struct task *task)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) < 0)
		return;
	if (info.si_code == SI_QUEUE && (info.si_errno & ~RELAYED_CODE_MASK) == RELAYED) {
		info.si_code =
			(int8_t)info.si_errno; /* NOLINT(*-char-misuse,cert-str34-c): signed */
		info.si_errno = 0;
	} else if (info.si_code == SI_USER && info.si_pid == supervisor.self) {
		info.si_pid = last_group_sender;
	} else if (!vfs_users_can_change()) {
		return;
	}
	if (info.si_code == SI_USER || info.si_code == SI_TKILL)
		info.si_uid = real_user_of(info.si_pid);
	ptrace(PTRACE_SETSIGINFO, task->tid, 0, &info);
}

/* Queues a signal for a thread if `to_thread`, and else for its process. `pid` may be 0. */
static int queue_signal(pid_t pid, pid_t tid, bool to_thread, const siginfo_t *info)
{
	scoped_held_task target = task_hold(tid);

	if (!target || (pid != 0 && pid != target->pid))
		return -ESRCH;
	if (target->pid == supervisor.init)
		return -EPERM;
	return (int)checked(
		to_thread ? syscall(SYS_rt_tgsigqueueinfo, target->pid, tid, info->si_signo, info)
			  : syscall(SYS_rt_sigqueueinfo, tid, info->si_signo, info));
}

int signal_process(pid_t pid, const siginfo_t *info)
{
	int err = queue_signal(0, pid, false, info);

	/* A child that has ended takes any signal until it has been waited for. */
	return err == -ESRCH && zombies_include(pid) ? 0 : err;
}

int signal_thread(pid_t pid, pid_t tid, const siginfo_t *info)
{
	return queue_signal(pid, tid, true, info);
}

/*
 * While a guest has the group's id as its own, the group can hold only guests. The kernel then
 * signals it in one step, which no fork can slip through.
 */
static bool signal_led_group(pid_t sender, pid_t group, int signal, int *err)
{
	scoped_held_task leader = task_hold(group);

	if (!leader)
		return false;
	last_group_sender = sender;
	*err = leader->pid == supervisor.init ? -EPERM : (int)checked(kill(-group, signal));
	return true;
}

int signal_group(pid_t sender, pid_t group, int signal)
{
	const siginfo_t info = signal_from(sender, signal, SI_USER);
	scoped_task from = task_find(sender);
	bool everyone = group == 1;
	int err = -ESRCH;

	if (!everyone && signal_is_allowed_to_all(from) &&
	    signal_led_group(sender, group, signal, &err))
		return err;
	for_each_task(each, TASKS_PROCESSES) {
		const pid_t pid = each.task->pid;
		bool included = everyone ? pid != sender : getpgid(pid) == group;

		if (included && !signal_is_allowed(from, pid, signal))
			err = everyone || err == 0 ? 0 : -EPERM;
		else if (included && queue_signal(0, pid, false, &info) == 0)
			err = 0;
	}
	return err == -ESRCH && !everyone && getpgid(group) == group && tasks_include(group) ? 0
											     : err;
}

void signal_command(pid_t command, bool whole_group, int signal)
{
	const siginfo_t info = signal_from(supervisor.init, signal, SI_USER);

	/* For a moment after its start, the command is still in its parent's group. */
	if (!whole_group || signal_group(supervisor.init, getpgid(command), signal) < 0)
		signal_process(command, &info);
}
