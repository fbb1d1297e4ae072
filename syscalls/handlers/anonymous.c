/* Calls that make an object with no name, which leads to nothing of the host's. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "supervisor/limits/memfds.h"
#include "syscalls/handlers/handlers.h"

long sys_memfd_create(struct task *task, const struct memfd_create_args *args)
{
	scoped_fd file = HOST_FD_NONE;
	char name[NAME_MAX + 1];
	int err = args->flags & MFD_HUGETLB
			  ? -EINVAL
			  : guest_copy_string(task, args->name, name, sizeof(name));

	if (err < 0)
		return err == -ENAMETOOLONG ? -EINVAL : err;
	err = host_fd_adopt(memfd_create(name, args->flags | MFD_CLOEXEC), &file);
	if (err == 0)
		err = memfds_note(file);
	return err < 0 ? err : guest_return_fd(task, &file, args->flags & MFD_CLOEXEC);
}

long sys_pipe2(struct task *task, const struct pipe2_args *args)
{
	int ends[2];

	if (args->flags & ~(unsigned)(O_CLOEXEC | O_NONBLOCK | O_DIRECT))
		return -EINVAL;
	if (pipe2(ends, (int)args->flags | O_CLOEXEC) < 0)
		return last_error();

	scoped_fd reader = {ends[0]};
	scoped_fd writer = {ends[1]};

	return guest_add_pair(task, reader, writer, args->flags & O_CLOEXEC, args->ends);
}

long sys_eventfd2(struct task *task, const struct eventfd2_args *args)
{
	struct host_fd fd;
	int err =
		host_fd_adopt(eventfd((unsigned)args->count, (int)args->flags | EFD_CLOEXEC), &fd);

	return err < 0 ? err : guest_return_fd(task, &fd, args->flags & EFD_CLOEXEC);
}

long sys_epoll_create1(struct task *task, const struct epoll_create1_args *args)
{
	struct host_fd fd;
	int err = host_fd_adopt(epoll_create1((int)args->flags | EPOLL_CLOEXEC), &fd);

	return err < 0 ? err : guest_return_fd(task, &fd, args->flags & EPOLL_CLOEXEC);
}
