#include <time.h>

#include "supervisor/guest/zombies.h"
#include "syscalls/handlers/handlers.h"

/* A negative clock id is the inverted id of a task, above three bits that say what is counted. */
enum {
	CLOCK_KIND_BITS = 3,
	CLOCK_KIND_MASK = 7,
	CLOCK_OF_DESCRIPTOR = 3,
};

static pid_t task_of_clock(clockid_t clock)
{
	return ~(clock >> CLOCK_KIND_BITS);
}

static long continue_if_own(struct task *task, clockid_t clock)
{
	pid_t pid = task_of_clock(clock);

	if ((clock & CLOCK_KIND_MASK) == CLOCK_OF_DESCRIPTOR)
		return -EINVAL;
	return pid == 0 || pid == task->pid || pid == task->tid ? CALL_CONTINUE : -EINVAL;
}

long sys_clock_gettime(struct task *task, const struct clock_gettime_args *args)
{
	struct timespec time;
	long result = continue_if_own(task, args->clock);

	if (result == CALL_CONTINUE || (args->clock & CLOCK_KIND_MASK) == CLOCK_OF_DESCRIPTOR)
		return result;
	if (clock_gettime(args->clock, &time) < 0 || !tasks_include(task_of_clock(args->clock)))
		return -EINVAL;
	return guest_write(task, args->time, &time, sizeof(time));
}

long sys_clock_nanosleep(struct task *task, const struct clock_nanosleep_args *args)
{
	return continue_if_own(task, args->clock);
}

long sys_timer_create(struct task *task, const struct timer_create_args *args)
{
	return continue_if_own(task, args->clock);
}
