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
#include "syscalls/handlers/handlers.h"

static long close_region(struct request *request)
{
	request->arguments[0] = (uint64_t)request->result;
	return request_inject(request->caller, SYS_close, (uint64_t[6]){request->arguments[3]},
			      request_return_first_argument);
}

/* The arguments are the address, the size, the flags above the protection, and the descriptor. */
static long map_region(struct request *request)
{
	const uint64_t *noted = request->arguments;

	return request_inject(
		request->caller, SYS_mmap,
		(uint64_t[6]){noted[0], noted[1], (uint32_t)noted[2], noted[2] >> 32, noted[3]},
		close_region);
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
	const uint64_t flags = args->flags & ~(uint32_t)MAP_ANONYMOUS;
	scoped_fd file = HOST_FD_NONE;

	if (args->offset % PAGE_BYTES != 0)
		return -EINVAL;
	if (host_fd_adopt(memfd_create("anonymous", MFD_CLOEXEC), &file) < 0 ||
	    ftruncate(file.raw, (off_t)roundup(args->size, PAGE_BYTES)) < 0 ||
	    memfds_note(file) < 0)
		return -ENOMEM;

	const int number = guest_add_fd(task, file, true);

	return number < 0 ? -ENOMEM
			  : request_submit(task, map_region,
					   (uint64_t[4]){args->address.addr, args->size,
							 flags << 32 | args->protection, number});
}

long sys_mmap(struct task *task, const struct mmap_args *args)
{
	if (supervisor.plan->limits.memory &&
	    ((args->flags & MAP_ANONYMOUS) || is_writable_zero(task, args->fd.nr)))
		return make_region(task, args);
	return CALL_CONTINUE;
}
