#include "supervisor/guest/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/guest/zombies.h"

/* Only the kernel may queue a signal with the codes of kill and tgkill, so they travel here. */
#define RELAYED 0x636f7200
#define RELAYED_CODE_MASK 0xff

siginfo_t signal_from(pid_t sender, int signal, int code)
{
	siginfo_t info = {
		.si_signo = signal,
		.si_code = SI_QUEUE,
		.si_errno = RELAYED | (code & RELAYED_CODE_MASK),
	};

	info.si_pid = sender;
	info.si_uid = getuid();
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
	} else if (info.si_code == SI_USER && info.si_pid == task->sandbox->self) {
		info.si_pid = task->sandbox->last_group_sender;
	} else {
		return;
	}
	ptrace(PTRACE_SETSIGINFO, task->tid, 0, &info);
}

static int signal_live_process(struct sandbox *sandbox, pid_t pid, const siginfo_t *info)
{
	scoped_held_task target = task_hold(sandbox, pid);

	if (!target)
		return -ESRCH;
	if (target->pid == sandbox->init)
		return -EPERM;
	return (int)checked(syscall(SYS_rt_sigqueueinfo, pid, info->si_signo, info));
}

int signal_process(struct sandbox *sandbox, pid_t pid, const siginfo_t *info)
{
	int err = signal_live_process(sandbox, pid, info);

	/* A child that has ended takes any signal until it has been waited for. */
	return err == -ESRCH && zombies_include(sandbox, pid) ? 0 : err;
}

int signal_thread(struct sandbox *sandbox, pid_t pid, pid_t tid, const siginfo_t *info)
{
	scoped_held_task target = task_hold(sandbox, tid);

	if (!target || (pid != 0 && pid != target->pid))
		return -ESRCH;
	if (target->pid == sandbox->init)
		return -EPERM;
	return (int)checked(syscall(SYS_rt_tgsigqueueinfo, target->pid, tid, info->si_signo, info));
}

/*
 * While a guest has the group's id as its own, the group can hold only guests. The kernel then
 * signals it in one step, which no fork can slip through.
 */
static bool signal_led_group(struct sandbox *sandbox, pid_t sender, pid_t group, int signal,
			     int *err)
{
	scoped_held_task leader = task_hold(sandbox, group);

	if (!leader)
		return false;
	sandbox->last_group_sender = sender;
	*err = leader->pid == sandbox->init ? -EPERM : (int)checked(kill(-group, signal));
	return true;
}

int signal_group(struct sandbox *sandbox, pid_t sender, pid_t group, int signal)
{
	const siginfo_t info = signal_from(sender, signal, SI_USER);
	scoped_writer processes = {0};
	bool everyone = group == 1;
	int err = -ESRCH;

	if (!everyone && signal_led_group(sandbox, sender, group, signal, &err))
		return err;
	tasks_list(sandbox, TASKS_PROCESSES, &processes);
	for (size_t i = 0; i < processes.size / sizeof(pid_t); i++) {
		pid_t pid = ((pid_t *)processes.data)[i];
		bool included = everyone ? pid != sender : getpgid(pid) == group;

		if (included && signal_live_process(sandbox, pid, &info) == 0)
			err = 0;
	}
	return err == -ESRCH && !everyone && getpgid(group) == group &&
			       tasks_include(sandbox, group)
		       ? 0
		       : err;
}
