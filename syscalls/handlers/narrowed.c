/* Calls that pass, unless the sandbox narrows them. */
#include <sched.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/proc_stat.h"
#include "syscalls/handlers/handlers.h"

enum {
	MOST_RANDOM_BYTES = 1 << 20 /* getrandom(2) may give less than was asked for */
};

long sys_getrandom(struct task *task, const struct getrandom_args *args)
{
	const size_t wanted = MIN(args->size, MOST_RANDOM_BYTES);
	scoped_free void *bytes = malloc(wanted + 1);
	const long size = bytes ? checked(getrandom(bytes, wanted, args->flags)) : -ENOMEM;

	return size <= 0 ? size : guest_write(task, args->buffer, bytes, (size_t)size) ?: size;
}

/* The caller has given up its core by waiting for this answer. */
long sys_sched_yield(UNUSED struct task *task, UNUSED const struct sched_yield_args *args)
{
	return sched_yield();
}

long sys_getppid(struct task *task, UNUSED const struct getppid_args *args)
{
	scoped_free char *text = NULL;
	const int err = task_read_proc(task, "stat", &text);

	return err < 0 ? err : (long)proc_stat_number(text, PROC_STAT_PARENT);
}
