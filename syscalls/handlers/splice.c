/* The forms of sendfile and splice that do not pass. EINVAL tells callers to copy by hand. */
#include "syscalls/handlers/path.h"

static long refuse(struct task *task, struct guest_fd from, struct guest_fd to)
{
	return descriptor_type(task, from) < 0 || descriptor_type(task, to) < 0 ? -EBADF : -EINVAL;
}

long sys_sendfile(struct task *task, const struct sendfile_args *args)
{
	return refuse(task, args->from, args->to);
}

long sys_splice(struct task *task, const struct splice_args *args)
{
	return refuse(task, args->from, args->to);
}
