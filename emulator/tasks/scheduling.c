/* Priorities and scheduling. The supervisor makes each call, on one thread of the guests. */
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"
#include "emulator/tasks/calls.h"

enum {
	IOPRIO_WHO_PROCESS = 1
};

static long call_on(const struct caller *caller, pid_t id, long number,
		    struct scheduling_data *data)
{
	const struct emulator_frame need = {NEED_SCHEDULING, .value = number,
					    .place = (uint64_t)(id ?: caller->tid)};
	scoped_writer answer = {0};
	const long result =
		id < 0 ? -EINVAL : caller_need(caller, need, data, sizeof(*data), &answer);

	if (answer.size == sizeof(*data))
		memcpy(data, answer.data, sizeof(*data));
	return result;
}

static pid_t group_of(struct wire_reader threads, pid_t tid)
{
	while (threads.left > 0 && !threads.failed) {
		const pid_t each = (pid_t)wire_get_u32(&threads);
		const pid_t group = (pid_t)wire_get_u32(&threads);

		wire_get_u32(&threads);
		if (each == tid)
			return group;
	}
	return 0;
}

/* A group or a user is taken to be those of its tasks that are guests. */
static long call_on_many(const struct caller *caller, int scope, pid_t who, long number, int value)
{
	scoped_writer listed = {0};
	long best = -ESRCH;

	if (scope != PRIO_PROCESS && scope != PRIO_PGRP && scope != PRIO_USER)
		return -EINVAL;
	if (scope == PRIO_PROCESS)
		return who < 0 ? -ESRCH
			       : call_on(caller, who, number,
					 &(struct scheduling_data){.number = value});
	caller_need(caller, (struct emulator_frame){.kind = NEED_THREADS}, "", 0, &listed);

	struct wire_reader threads = {listed.data, listed.size, false};

	if (who == 0)
		who = scope == PRIO_USER ? (pid_t)caller->credentials->user.real
					 : group_of(threads, caller->tid);
	while (threads.left > 0 && !threads.failed) {
		const pid_t tid = (pid_t)wire_get_u32(&threads);
		const pid_t group = (pid_t)wire_get_u32(&threads);
		const pid_t user = (pid_t)wire_get_u32(&threads);

		if ((scope == PRIO_PGRP ? group : user) != who)
			continue;

		const long result =
			call_on(caller, tid, number, &(struct scheduling_data){.number = value});

		if (result != -ESRCH &&
		    (best == -ESRCH || result < 0 || (best >= 0 && result > best)))
			best = result;
	}
	return best;
}

long serve_getpriority(const struct caller *caller, const struct getpriority_args *args)
{
	return call_on_many(caller, args->which, args->who, SYS_getpriority, 0);
}

long serve_setpriority(const struct caller *caller, const struct setpriority_args *args)
{
	return call_on_many(caller, args->which, args->who, SYS_setpriority, args->priority);
}

static int scope_of_ioprio(int which)
{
	return which < IOPRIO_WHO_PROCESS ? -1 : which - IOPRIO_WHO_PROCESS;
}

long serve_ioprio_get(const struct caller *caller, const struct ioprio_get_args *args)
{
	return call_on_many(caller, scope_of_ioprio(args->which), args->who, SYS_ioprio_get, 0);
}

long serve_ioprio_set(const struct caller *caller, const struct ioprio_set_args *args)
{
	return call_on_many(caller, scope_of_ioprio(args->which), args->who, SYS_ioprio_set,
			    args->priority);
}

long serve_sched_getscheduler(const struct caller *caller,
			      const struct sched_getscheduler_args *args)
{
	return call_on(caller, args->tid, SYS_sched_getscheduler, &(struct scheduling_data){0});
}

static long set_parameters(const struct caller *caller, pid_t id, long number, int policy,
			   struct guest_ptr from)
{
	struct scheduling_data data = {.number = policy};
	const int err =
		from.addr ? caller_read(caller, &data.parameters, from, sizeof(data.parameters))
			  : -EINVAL;

	return err < 0 ? err : call_on(caller, id, number, &data);
}

long serve_sched_setscheduler(const struct caller *caller,
			      const struct sched_setscheduler_args *args)
{
	return set_parameters(caller, args->tid, SYS_sched_setscheduler, args->policy,
			      args->parameters);
}

long serve_sched_setparam(const struct caller *caller, const struct sched_setparam_args *args)
{
	return set_parameters(caller, args->tid, SYS_sched_setparam, 0, args->parameters);
}

long serve_sched_getparam(const struct caller *caller, const struct sched_getparam_args *args)
{
	struct scheduling_data data = {0};
	const long err = args->parameters.addr
				 ? call_on(caller, args->tid, SYS_sched_getparam, &data)
				 : -EINVAL;

	return err < 0 ? err
		       : caller_write(caller, args->parameters, &data.parameters,
				      sizeof(data.parameters));
}

long serve_sched_rr_get_interval(const struct caller *caller,
				 const struct sched_rr_get_interval_args *args)
{
	struct scheduling_data data = {0};
	const long err = call_on(caller, args->tid, SYS_sched_rr_get_interval, &data);

	return err < 0 ? err
		       : caller_write(caller, args->interval, &data.interval,
				      sizeof(data.interval));
}

long serve_sched_get_priority_max(UNUSED const struct caller *caller,
				  const struct sched_get_priority_max_args *args)
{
	return checked(sched_get_priority_max(args->policy));
}

long serve_sched_get_priority_min(UNUSED const struct caller *caller,
				  const struct sched_get_priority_min_args *args)
{
	return checked(sched_get_priority_min(args->policy));
}
