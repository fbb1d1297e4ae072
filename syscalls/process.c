/* Making processes, and their groups, sessions and settings. */
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "syscalls/ptrace.h"
#include "supervisor/exec/exec.h"
#include "supervisor/ptrace/replace_fds.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/limits/limits.h"
#include "protocol/loader.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/guest/zombies.h"
#include "syscalls/handlers.h"

long sys_clone(struct task *task, const struct clone_args *args)
{
	/* Init must be able to start a job, if only for that to report the refusal. */
	if (task->pid != task->sandbox->init && !limits_admit_child(task))
		return -EAGAIN;
	task->clone_flags = args->flags;
	huddle_before_clone(task);
	return CALL_CONTINUE;
}

long sys_fork(struct task *task, const struct fork_args *args)
{
	(void)args;
	return sys_clone(task, &(struct clone_args){0});
}

long sys_vfork(struct task *task, const struct vfork_args *args)
{
	(void)args;
	return sys_clone(task, &(struct clone_args){.flags = CLONE_VM | CLONE_VFORK});
}

/* Libraries pass no filter to see whether the call exists. */
static long add_filter(struct task *task, uint64_t filter)
{
	if (filter) {
		tasks_set_filtered(task->sandbox, task->pid);
		sites_turn_off(task);
	}
	return CALL_CONTINUE;
}

long sys_seccomp(struct task *task, const struct seccomp_args *args)
{
	return add_filter(task,
			  args->operation == SECCOMP_SET_MODE_FILTER ? args->argument.addr : 0);
}

static long give_answers(struct task *task)
{
	scoped_fd file = HOST_FD_NONE;
	int err = task->sandbox->offers_answers ? vfs_answers_open(task->sandbox->vfs, &file)
						: -EINVAL;

	return err < 0 ? err : guest_return_fd(task, &file, true);
}

long sys_prctl(struct task *task, const struct prctl_args *args)
{
	switch (args->option) {
	case PR_GET_DUMPABLE:
		return !task->undumpable;
	case PR_SET_DUMPABLE:
		if (args->first > 1)
			return -EINVAL;
		tasks_set_undumpable(task->sandbox, task->pid, args->first == 0);
		return 0;
	case PR_SET_SECCOMP:
		return add_filter(task, args->second);
	case FOLLOW_REQUEST:
		return follow_serve(task);
	case ANSWERS_REQUEST:
		return give_answers(task);
	default:
		return exec_serve_loader(
			task, &(struct loader_request){
				      {args->first}, args->second, args->third, args->fourth});
	}
}

long sys_ptrace(struct task *task, const struct ptrace_args *args)
{
	return attach_serve(task, args->request, args->tid, args->address, args->data);
}

long sys_wait4(struct task *task, const struct wait4_args *args)
{
	long result = attach_wait(task, args->pid, args->status);

	return result != 0 ? result : CALL_CONTINUE;
}

long sys_get_robust_list(struct task *task, const struct get_robust_list_args *args)
{
	if (args->tid == 0 || args->tid == task->tid)
		return CALL_CONTINUE;
	return tasks_include(task->sandbox, args->tid) ? -EPERM : -ESRCH;
}

long sys_personality(struct task *task, const struct personality_args *args)
{
	const unsigned query = 0xffffffff;

	(void)task;
	if (args->persona == query || (args->persona & ~ADDR_NO_RANDOMIZE) == PER_LINUX)
		return CALL_CONTINUE;
	return -EPERM;
}

long sys_setpgid(struct task *task, const struct setpgid_args *args)
{
	if (args->group < 0)
		return -EINVAL;
	if (args->pid != 0 && !tasks_include(task->sandbox, args->pid))
		return -ESRCH;
	/* Signals to a guest's group must not reach init. */
	return args->group == task->sandbox->init ? -EPERM : CALL_CONTINUE;
}

/* Asking first, and checking after, also covers a child that has ended but is not yet waited for.
 */
static long ask_about(struct task *task, pid_t pid, pid_t (*ask)(pid_t))
{
	long result = checked(ask(pid ? pid : task->tid));

	return pid == 0 || tasks_include(task->sandbox, pid) ? result : -ESRCH;
}

long sys_getpgid(struct task *task, const struct getpgid_args *args)
{
	return ask_about(task, args->pid, getpgid);
}

long sys_getpgrp(struct task *task, const struct getpgrp_args *args)
{
	(void)args;
	return ask_about(task, 0, getpgid);
}

long sys_getsid(struct task *task, const struct getsid_args *args)
{
	return ask_about(task, args->pid, getsid);
}
