/* Making processes, and their groups, sessions and settings. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "protocol/loader.h"
#include "supervisor/credentials/credentials.h"
#include "supervisor/exec/exec.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/fastpath/call_sites.h"
#include "supervisor/fastpath/stub_requests.h"
#include "supervisor/guest/zombies.h"
#include "supervisor/limits/limits.h"
#include "supervisor/observe/evidence.h"
#include "supervisor/ptrace/emulate.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/handlers.h"

/* Namespaces are always refused. The calls come here only so that the operator hears of them. */
static long refuse_namespace(struct task *task)
{
	evidence_deny(task, &(struct supervisor_event){.kind = EVENT_DENIED_NAMESPACE});
	return -EPERM;
}

long sys_unshare(struct task *task, UNUSED const struct unshare_args *args)
{
	return refuse_namespace(task);
}

long sys_setns(struct task *task, UNUSED const struct setns_args *args)
{
	return refuse_namespace(task);
}

long sys_clone(struct task *task, const struct clone_args *args)
{
	if (args->flags & CLONE_NAMESPACES)
		return refuse_namespace(task);
	/* Init must be able to start a job, if only for that to report the refusal. */
	if (task->pid != supervisor.init && !limits_admit_child(task))
		return -EAGAIN;
	task->clone_flags = args->flags;
	affinity_before_clone(task);
	return CALL_CONTINUE;
}

/* Libraries pass no filter to see whether the call exists. */
static long add_filter(struct task *task, uint64_t filter)
{
	/* The loader's own filter comes first, since the guest's may not let it be added later. */
	if (emulate_is_loaders_call(task)) {
		for_each_task(each, task->pid)
			each.task->traps_ids = true;
	} else if (filter) {
		if (credentials_add_filter(task))
			return CALL_DEFERRED;
		for_each_task(each, task->pid)
			each.task->filtered = true;
		call_sites_turn_off(task);
	}
	return CALL_CONTINUE;
}

long sys_seccomp(struct task *task, const struct seccomp_args *args)
{
	return add_filter(task,
			  args->operation == SECCOMP_SET_MODE_FILTER ? args->argument.addr : 0);
}

long sys_prctl(struct task *task, const struct prctl_args *args)
{
	switch (args->option) {
	case PR_GET_DUMPABLE:
		return !task->undumpable;
	case PR_SET_DUMPABLE:
		if (args->first > 1)
			return -EINVAL;
		for_each_task(each, task->pid)
			each.task->undumpable = args->first == 0;
		return 0;
	case PR_SET_SECCOMP:
		return add_filter(task, args->second);
	case PR_CAPBSET_READ:
	case PR_CAPBSET_DROP:
	case PR_CAP_AMBIENT:
	case PR_GET_KEEPCAPS:
	case PR_SET_KEEPCAPS:
	case PR_GET_SECUREBITS:
	case PR_SET_SECUREBITS:
	case PR_GET_NO_NEW_PRIVS:
	case PR_SET_NO_NEW_PRIVS:
		return prctl_on_credentials(task, args);
	case REPLACE_FD_REQUEST:
		return request_serve_offer(task);
	case LOADER_REQUEST:
		return exec_serve_loader(
			task, &(struct loader_request){
				      {args->first}, args->second, args->third, args->fourth});
	default:
		return stub_requests_serve(task, args->option, args->first);
	}
}

long sys_get_robust_list(struct task *task, const struct get_robust_list_args *args)
{
	if (args->tid == 0 || args->tid == task->tid)
		return CALL_CONTINUE;
	return tasks_include(args->tid) ? -EPERM : -ESRCH;
}

long sys_setpgid(UNUSED struct task *task, const struct setpgid_args *args)
{
	if (args->group < 0)
		return -EINVAL;
	if (args->pid != 0 && !tasks_include(args->pid))
		return -ESRCH;
	/* Signals to a guest's group must not reach init. */
	return args->group == supervisor.init ? -EPERM : CALL_CONTINUE;
}

/* Asking first, and checking after, also covers a child that awaits its parent's wait. */
static long ask_about(struct task *task, pid_t pid, pid_t (*ask)(pid_t))
{
	long result = checked(ask(pid ? pid : task->tid));

	return pid == 0 || tasks_include(pid) ? result : -ESRCH;
}

long sys_getpgid(struct task *task, const struct getpgid_args *args)
{
	return ask_about(task, args->pid, getpgid);
}

long sys_getsid(struct task *task, const struct getsid_args *args)
{
	return ask_about(task, args->pid, getsid);
}
