/* Limits, priorities and scheduling. The supervisor has no more right to set them than a guest. */
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/fastpath/affinity.h"
#include "supervisor/limits/limits.h"
#include "syscalls/handlers/forwarded.h"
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

void scheduling_list_threads(struct wire_writer *out)
{
	for_each_task(each, TASKS_ALL) {
		if (each.task->pid == supervisor.init)
			continue;
		wire_put_u32(out, (uint32_t)each.task->tid);
		wire_put_u32(out, (uint32_t)getpgid(each.task->tid));
		wire_put_u32(out, task_credentials(each.task)->user.real);
	}
}

long scheduling_call(pid_t tid, long number, struct scheduling_data *data)
{
	scoped_held_task target = task_hold(tid);

	if (!target || target->pid == supervisor.init)
		return target ? -EPERM : -ESRCH;
	switch (number) {
	case SYS_getpriority:
	case SYS_setpriority:
		return checked(syscall(number, PRIO_PROCESS, tid, data->number));
	case SYS_ioprio_get:
	case SYS_ioprio_set:
		return checked(syscall(number, IOPRIO_WHO_PROCESS, tid, data->number));
	case SYS_sched_getscheduler:
	case SYS_sched_setscheduler:
		return checked(syscall(number, tid, data->number, &data->parameters));
	case SYS_sched_getparam:
	case SYS_sched_setparam:
	case SYS_sched_rr_get_interval:
		return checked(syscall(number, tid, &data->interval));
	default:
		return -EINVAL;
	}
}
