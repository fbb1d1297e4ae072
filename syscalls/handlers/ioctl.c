/* The ioctls that do not pass: what a socket has queued, and questions about the interfaces. */
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "syscalls/handlers/forwarded.h"
#include "syscalls/handlers/path.h"
#include "syscalls/handlers/socket.h"

long sys_ioctl(struct task *task, const struct ioctl_args *args)
{
	if (args->request == FIONREAD || args->request == TIOCOUTQ) {
		int size = net_queued_bytes(net_caller_of(task), args->fd.nr,
					    args->request == TIOCOUTQ);

		return size < 0 ? size : guest_write(task, args->argument, &size, sizeof(size));
	}

	long type = descriptor_type(task, args->fd);

	if (type != S_IFSOCK)
		return type < 0 ? type : -ENOTTY;
	return forward_call(task, SYS_ioctl, args, sizeof(*args));
}
