/* Calls that send signals. */
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/guest/signal_rights.h"
#include "supervisor/guest/signals.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/ptrace/emulate.h"
#include "syscalls/handlers/handlers.h"

static bool valid_signal(int signal)
{
	return signal >= 0 && signal < NSIG;
}

/* Nobody can ask who sent the first three. PostgreSQL wakes its processes with the last, often. */
static bool sender_matters(int signal)
{
	return signal != 0 && signal != SIGKILL && signal != SIGSTOP && signal != SIGURG;
}

long sys_kill(struct task *task, const struct kill_args *args)
{
	if (!valid_signal(args->signal))
		return -EINVAL;
	if (!signal_is_allowed(task, args->pid, args->signal))
		return -EPERM;

	/* The kernel would signal a whole group, whoever its members are. */
	const bool kernel_may = args->pid > 0 || signal_is_allowed_to_all(task);

	if ((args->pid == 0 || args->pid == task->pid || args->pid == -task->pid) && kernel_may &&
	    !narrowed_fate_of(SYS_kill))
		return CALL_CONTINUE;
	if (args->pid == INT_MIN || args->pid == 1)
		return args->pid == 1 ? -EPERM : -ESRCH; /* /proc shows a process 1 */
	if (sender_matters(args->signal) && args->pid != -1 && kernel_may && emulate(task, 0))
		return CALL_DEFERRED;
	if (args->pid <= 0)
		return signal_group(task->pid, -args->pid ?: getpgid(task->pid), args->signal);

	const siginfo_t info = signal_from(task->pid, args->signal, SI_USER);

	return signal_process(args->pid, &info);
}

static long send_to_thread(struct task *task, pid_t pid, pid_t tid, const siginfo_t *info)
{
	return signal_is_allowed(task, tid, info->si_signo) ? signal_thread(pid, tid, info)
							    : -EPERM;
}

long sys_tgkill(struct task *task, const struct tgkill_args *args)
{
	if (args->pid <= 0 || args->tid <= 0 || !valid_signal(args->signal))
		return -EINVAL;
	if (args->pid == task->pid && !narrowed_fate_of(SYS_tgkill))
		return CALL_CONTINUE;

	const siginfo_t info = signal_from(task->pid, args->signal, SI_TKILL);

	return send_to_thread(task, args->pid, args->tid, &info);
}

long sys_tkill(struct task *task, const struct tkill_args *args)
{
	if (args->tid <= 0 || !valid_signal(args->signal))
		return -EINVAL;
	if (args->tid == task->tid && emulate(task, 0))
		return CALL_DEFERRED;

	const siginfo_t info = signal_from(task->pid, args->signal, SI_TKILL);

	return send_to_thread(task, 0, args->tid, &info);
}

static int copy_info(struct task *task, struct guest_ptr from, int signal, siginfo_t *out)
{
	int err = guest_read(task, out, from, sizeof(*out));

	out->si_signo = signal;
	return err;
}

long sys_rt_sigqueueinfo(struct task *task, const struct rt_sigqueueinfo_args *args)
{
	siginfo_t info;
	int err = copy_info(task, args->info, args->signal, &info);

	if (err == 0 && !signal_is_allowed(task, args->pid, args->signal))
		return -EPERM;
	return err < 0 ? err : signal_process(args->pid, &info);
}

long sys_rt_tgsigqueueinfo(struct task *task, const struct rt_tgsigqueueinfo_args *args)
{
	siginfo_t info;

	if (args->pid <= 0 || args->tid <= 0)
		return -EINVAL;

	int err = copy_info(task, args->info, args->signal, &info);

	return err < 0 ? err : send_to_thread(task, args->pid, args->tid, &info);
}

long sys_pidfd_open(struct task *task, const struct pidfd_open_args *args)
{
	scoped_fd pidfd = HOST_FD_NONE;

	if (args->pid <= 0)
		return -EINVAL;
	if (args->pid == supervisor.init)
		return -EPERM;

	/* If the id is a guest's afterwards, the pidfd is of that guest or of someone dead. */
	int err = host_fd_adopt(syscall(SYS_pidfd_open, args->pid, args->flags), &pidfd);

	if (!tasks_include(args->pid))
		return -ESRCH;
	return err < 0 ? err : guest_return_fd(task, &pidfd, true);
}
