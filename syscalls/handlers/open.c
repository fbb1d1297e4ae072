/* Calls that give the guest a new descriptor, but for sockets and pidfds. */
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number.h"
#include "supervisor/exec/rules.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/path.h"

static long return_descriptor(struct request *request)
{
	return (long)request->arguments[0];
}

/* It fails, as it should, if the caller has a terminal, or the terminal a session. */
static long take_control(struct request *request)
{
	return request_inject(request->caller, SYS_ioctl,
			      (uint64_t[6]){request->arguments[0], TIOCSCTTY}, return_descriptor);
}

/* A session's leader gets the first terminal that it opens, and only it can ask the kernel for
 * that. */
static long hand_over(struct task *task, struct host_fd *file, const char *path, unsigned flags)
{
	if (strncmp(path, "/dev/pts/", strlen("/dev/pts/")) != 0 ||
	    parse_index(path + strlen("/dev/pts/")) < 0 ||
	    (flags & (O_NOCTTY | O_PATH | O_WRONLY)) || task->filtered ||
	    getsid(task->tid) != task->pid)
		return guest_return_fd(task, file, flags & O_CLOEXEC);

	const int number = guest_add_fd(task, *file, flags & O_CLOEXEC);

	return number < 0 || request_submit(task, take_control, (uint64_t[4]){number}) !=
				       CALL_DEFERRED
		       ? number
		       : CALL_DEFERRED;
}

long sys_openat(struct task *task, const struct openat_args *args)
{
	scoped_fd file = HOST_FD_NONE;
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	/* Linux finds the number first, so an open that fails for want of one destroys nothing. */
	if (err == 0 && (args->flags & (O_CREAT | O_TRUNC)))
		err = guest_check_room(task, 1);
	if (err == 0)
		err = vfs_open(&task->caller, name.path, (int)args->flags, args->mode, &file);
	if (err == 0)
		err = memfds_note(file);
	if (err == 0)
		err = exec_rules_on_open(task, &file);
	return err < 0 ? err : hand_over(task, &file, name.path.text, args->flags);
}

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

long sys_pipe(struct task *task, const struct pipe_args *args)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();

	scoped_fd reader = {ends[0]};
	scoped_fd writer = {ends[1]};

	return guest_add_pair(task, reader, writer, false, args->ends);
}

long sys_eventfd(struct task *task, const struct eventfd_args *args)
{
	struct host_fd fd;
	int err = host_fd_adopt(eventfd((unsigned)args->count, EFD_CLOEXEC), &fd);

	return err < 0 ? err : guest_return_fd(task, &fd, false);
}

long sys_epoll_create(struct task *task, const struct epoll_create_args *args)
{
	struct host_fd fd;
	int err = args->size <= 0 ? -EINVAL : host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &fd);

	return err < 0 ? err : guest_return_fd(task, &fd, false);
}
