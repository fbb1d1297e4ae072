/*
 * Shared mappings. An anonymous one keeps all of its pages while any part of it is mapped, and the
 * kernel does not say how many those are. So under --memory, a memfd takes its place.
 */
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/limits/memfds.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/memory.h"

static long close_file(struct request *request)
{
	const uint64_t *noted = request->arguments;

	request->arguments[0] = request->result == -EEXIST ? noted[5] : (uint64_t)request->result;
	return request_inject(request->caller, SYS_close, (uint64_t[6]){noted[4]},
			      request_return_first_argument);
}

/* The arguments are mmap's, with the error for a taken address in the place of the offset. */
static long map_file(struct request *request)
{
	const uint64_t *noted = request->arguments;

	return request_inject(request->caller, SYS_mmap,
			      (uint64_t[6]){noted[0], noted[1], noted[2], noted[3], noted[4]},
			      close_file);
}

long map_for_guest(struct task *task, struct host_fd file, struct mmap_args how, int if_taken)
{
	const int number = guest_add_fd(task, file, true);

	if (number < 0)
		return -ENOMEM;
	return request_submit(task, map_file,
			      (uint64_t[6]){how.address.addr, how.size, how.protection, how.flags,
					    number, if_taken});
}

static bool is_writable_zero(struct task *task, int fd)
{
	struct statx status;

	return task_stat_descriptor(task, fd, &status) == 0 && S_ISCHR(status.stx_mode) &&
	       makedev(status.stx_rdev_major, status.stx_rdev_minor) == DEV_ZERO &&
	       (vfs_descriptor_flags(&task->caller, fd) & O_ACCMODE) == O_RDWR;
}

static long make_region(struct task *task, const struct mmap_args *args)
{
	struct mmap_args how = *args;
	scoped_fd file = HOST_FD_NONE;

	if (args->offset % PAGE_BYTES != 0)
		return -EINVAL;
	if (host_fd_adopt(memfd_create("anonymous", MFD_CLOEXEC), &file) < 0 ||
	    ftruncate(file.raw, (off_t)roundup(args->size, PAGE_BYTES)) < 0 ||
	    memfds_note(file) < 0)
		return -ENOMEM;
	how.flags &= ~(uint32_t)MAP_ANONYMOUS;
	return map_for_guest(task, file, how, -EEXIST);
}

long sys_mmap(struct task *task, const struct mmap_args *args)
{
	if (supervisor.plan->limits.memory &&
	    ((args->flags & MAP_ANONYMOUS) || is_writable_zero(task, args->fd.nr)))
		return make_region(task, args);
	return CALL_CONTINUE;
}
