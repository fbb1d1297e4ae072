/* The forms of sendfile and splice that do not pass. EINVAL tells callers to copy by hand. */
#include "syscalls/handlers/path.h"

long sys_splice(struct task *task, const struct splice_args *args)
{
	return descriptor_type(task, args->from) < 0 || descriptor_type(task, args->to) < 0
		       ? -EBADF
		       : -EINVAL;
}
