/* Limits, priorities and scheduling. The supervisor has no more right to set them than a guest. */
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/fastpath/affinity.h"
#include "supervisor/limits/limits.h"
#include "syscalls/handlers/handlers.h"

enum {
	IOPRIO_WHO_PROCESS = 1,
	CPU_MASK_BYTES = 1024, /* the most that a kernel can be built for */
};

/* Makes a call whose first argument is a task id, which cannot be reused meanwhile. */
static long call_on(struct task *task, pid_t id, long number, long second, const void *third,
		    void *fourth)
{
	if (id < 0)
		return -EINVAL;

	scoped_held_task target = task_hold(id ? id : task->tid);

	if (!target)
		return -ESRCH;
	if (target->pid == supervisor.init)
		return -EPERM;
	return checked(syscall(number, target->tid, second, third, fourth));
}

/* The true limit is one byte, since only that also stops a dump that is piped to a host program. */
static long limit_cores(struct task *task, const struct prlimit64_args *args,
			const struct rlimit *wanted)
{
	const struct rlimit none = {0};

	if (wanted->rlim_cur > wanted->rlim_max)
		return -EINVAL;
	if (wanted->rlim_max > 0)
		return -EPERM;
	return guest_write_optional(task, args->old, &none, sizeof(none));
}

long sys_prlimit64(struct task *task, const struct prlimit64_args *args)
{
	bool is_core = args->resource == RLIMIT_CORE;
	struct rlimit wanted;
	struct rlimit old;
	long err = guest_read_optional(task, &wanted, args->limit, sizeof(wanted));

	if (err == 0 && (pid_t)args->pid < 0)
		err = -ESRCH; /* the scheduling calls give EINVAL */
	if (err == 0)
		err = call_on(task, args->pid, SYS_prlimit64, args->resource,
			      args->limit.addr && !is_core ? &wanted : NULL, &old);
	if (err < 0)
		return err;
	if (is_core)
		return limit_cores(task, args, &wanted);
	return guest_write_optional(task, args->old, &old, sizeof(old));
}

long sys_getrlimit(struct task *task, const struct getrlimit_args *args)
{
	if (!args->limit.addr)
		return -EFAULT;
	return sys_prlimit64(task, &(struct prlimit64_args){0, args->resource, {0}, args->limit});
}

long sys_setrlimit(struct task *task, const struct setrlimit_args *args)
{
	if (!args->limit.addr)
		return -EFAULT;
	return sys_prlimit64(task, &(struct prlimit64_args){0, args->resource, args->limit, {0}});
}

struct priority_call {
	long number;
	int which; /* the kernel's value for "one task" */
	int value;
};

static long call_on_one(pid_t tid, const struct priority_call *call)
{
	scoped_held_task target = task_hold(tid);

	if (!target || target->pid == supervisor.init)
		return -ESRCH;
	return checked(syscall(call->number, call->which, tid, call->value));
}

/* A group or a user is taken to be those of its tasks that are guests. */
static long call_on_many(struct task *task, int scope, pid_t who, const struct priority_call *call)
{
	pid_t group = scope == PRIO_PGRP && who == 0 ? getpgid(task->tid) : who;
	long best = -ESRCH;

	if (scope == PRIO_PROCESS)
		return call_on_one(who ? who : task->tid, call);
	if (scope != PRIO_PGRP && scope != PRIO_USER)
		return -EINVAL;
	if (scope == PRIO_USER && who != 0 && (uid_t)who != getuid())
		return -ESRCH;
	for_each_task(each, TASKS_ALL) {
		const pid_t tid = each.task->tid;
		long result = scope == PRIO_USER || getpgid(tid) == group ? call_on_one(tid, call)
									  : -ESRCH;

		if (result != -ESRCH &&
		    (best == -ESRCH || result < 0 || (best >= 0 && result > best)))
			best = result;
	}
	return best;
}

long sys_getpriority(struct task *task, const struct getpriority_args *args)
{
	return call_on_many(task, args->which, args->who,
			    &(struct priority_call){SYS_getpriority, PRIO_PROCESS, 0});
}

long sys_setpriority(struct task *task, const struct setpriority_args *args)
{
	return call_on_many(task, args->which, args->who,
			    &(struct priority_call){SYS_setpriority, PRIO_PROCESS, args->priority});
}

static int scope_of_ioprio(int which)
{
	return which < IOPRIO_WHO_PROCESS ? -1 : which - IOPRIO_WHO_PROCESS;
}

long sys_ioprio_get(struct task *task, const struct ioprio_get_args *args)
{
	return call_on_many(task, scope_of_ioprio(args->which), args->who,
			    &(struct priority_call){SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0});
}

long sys_ioprio_set(struct task *task, const struct ioprio_set_args *args)
{
	return call_on_many(
		task, scope_of_ioprio(args->which), args->who,
		&(struct priority_call){SYS_ioprio_set, IOPRIO_WHO_PROCESS, args->priority});
}

long sys_sched_getaffinity(struct task *task, const struct sched_getaffinity_args *args)
{
	affinity_suspend(false);

	char mask[CPU_MASK_BYTES] = "";
	long size = args->tid < 0
			    ? -ESRCH
			    : call_on(task, args->tid, SYS_sched_getaffinity,
				      (long)MIN((unsigned)args->size, sizeof(mask)), mask, NULL);
	int err = size < 0 ? 0 : guest_write(task, args->mask, mask, (size_t)size);

	return err < 0 ? err : size;
}

long sys_sched_setaffinity(struct task *task, const struct sched_setaffinity_args *args)
{
	char mask[CPU_MASK_BYTES] = "";
	size_t size = MIN((unsigned)args->size, sizeof(mask));
	int err = args->tid < 0 ? -ESRCH : guest_read(task, mask, args->mask, size);

	affinity_suspend(true);
	limits_narrow_cores(mask, size);
	return err < 0 ? err
		       : call_on(task, args->tid, SYS_sched_setaffinity, (long)size, mask, NULL);
}

long sys_sched_getscheduler(struct task *task, const struct sched_getscheduler_args *args)
{
	return call_on(task, args->tid, SYS_sched_getscheduler, 0, NULL, NULL);
}

static int copy_parameters(struct task *task, struct guest_ptr from, struct sched_param *out)
{
	return from.addr ? guest_read(task, out, from, sizeof(*out)) : -EINVAL;
}

long sys_sched_setscheduler(struct task *task, const struct sched_setscheduler_args *args)
{
	struct sched_param parameters;
	int err = copy_parameters(task, args->parameters, &parameters);

	return err < 0 ? err
		       : call_on(task, args->tid, SYS_sched_setscheduler, args->policy, &parameters,
				 NULL);
}

long sys_sched_setparam(struct task *task, const struct sched_setparam_args *args)
{
	struct sched_param parameters;
	int err = copy_parameters(task, args->parameters, &parameters);

	return err < 0 ? err
		       : call_on(task, args->tid, SYS_sched_setparam, (long)&parameters, NULL,
				 NULL);
}

long sys_sched_getparam(struct task *task, const struct sched_getparam_args *args)
{
	struct sched_param parameters;
	long err = args->parameters.addr ? call_on(task, args->tid, SYS_sched_getparam,
						   (long)&parameters, NULL, NULL)
					 : -EINVAL;

	return err < 0 ? err : guest_write(task, args->parameters, &parameters, sizeof(parameters));
}

long sys_sched_rr_get_interval(struct task *task, const struct sched_rr_get_interval_args *args)
{
	struct timespec interval;
	long err = call_on(task, args->tid, SYS_sched_rr_get_interval, (long)&interval, NULL, NULL);

	return err < 0 ? err : guest_write(task, args->interval, &interval, sizeof(interval));
}

long sys_sched_get_priority_max(UNUSED struct task *task,
				const struct sched_get_priority_max_args *args)
{
	return checked(sched_get_priority_max(args->policy));
}

long sys_sched_get_priority_min(UNUSED struct task *task,
				const struct sched_get_priority_min_args *args)
{
	return checked(sched_get_priority_min(args->policy));
}
