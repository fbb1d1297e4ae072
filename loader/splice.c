/*
 * sendfile(2) and splice(2) with no offset, and vmsplice(2). Between a pipe and a socket or a
 * terminal, the kernel's would sleep with the pipe locked. So for a file the form with an offset is
 * used, and anything else is copied.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/machine.h"
#include "loader/emulation.h"

enum {
	MOST_COPIED_BYTES = 1 << 20,
	ALL_SPLICE_FLAGS = SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT,
};

/* Negative unless it is a pipe. */
static long pipe_size(int fd)
{
	return plain_call(SYS_fcntl, fd, F_GETPIPE_SZ, 0, 0);
}

static long status_flags(int fd)
{
	return plain_call(SYS_fcntl, fd, F_GETFL, 0, 0);
}

/* Negative unless it is a file. */
static long position_of(int fd)
{
	return plain_call(SYS_lseek, fd, 0, SEEK_CUR, 0);
}

/* Returns the events, or a negative errno. */
static long poll_one(int fd, short event, bool waits)
{
	struct pollfd source = {.fd = fd, .events = event};
	struct timespec no_time = {0};
	const long count = plain_call(SYS_ppoll, (long)&source, 1, waits ? 0 : (long)&no_time, 0);

	return count < 0 ? count : count == 0 ? -EAGAIN : source.revents;
}

/* Any handler ends a poll, and it is not known which has run. So all must ask for a restart. */
static bool handlers_restart(void)
{
	for (int signal = 1; signal < NSIG; signal++) {
		struct {
			uint64_t handler;
			uint64_t flags;
			uint64_t rest[2];
		} action = {0};

		plain_call(SYS_rt_sigaction, signal, 0, (long)&action, sizeof(uint64_t));
		if (action.handler > (uint64_t)SIG_IGN && !(action.flags & SA_RESTART))
			return false;
	}
	return true;
}

/* The same, for a wait before anything has been moved. */
static long await_event(int fd, short event, unsigned flags)
{
	const bool waits = !(status_flags(fd) & O_NONBLOCK) &&
			   !((flags & SPLICE_F_NONBLOCK) && pipe_size(fd) > 0);
	long result;

	do
		result = poll_one(fd, event, waits);
	while (result == -EINTR && handlers_restart());
	return result;
}

/* How much a descriptor that polls as writable is sure to take without waiting. */
static long room_in(int fd)
{
	const long capacity = pipe_size(fd);
	socklen_t length = sizeof(int);
	int size = 0;

	if (capacity > 0)
		return plain_call(SYS_ioctl, fd, FIONREAD, (long)&size, 0) == 0 && size == 0
			       ? capacity
			       : PAGE_BYTES;
	if (kernel_call(SYS_getsockopt, fd, SOL_SOCKET, SO_SNDBUF, (long)&size, (long)&length, 0) <
	    0)
		return PAGE_BYTES;
	return MIN(MAX(size / 2, 1), 64 << 10);
}

/* It fails where a write would, so that the source keeps its bytes. */
static long await_room(int fd, unsigned flags)
{
	if ((status_flags(fd) & O_ACCMODE) == O_RDONLY)
		return -EBADF;

	const long events = await_event(fd, POLLOUT, flags);

	if (events < 0 || !(events & (POLLERR | POLLHUP)))
		return events < 0 ? events : room_in(fd);
	if (pipe_size(fd) < 0)
		return plain_call(SYS_write, fd, 0, 0, 0) ?: room_in(fd);
	plain_call(SYS_tgkill, plain_call(SYS_getpid, 0, 0, 0, 0),
		   plain_call(SYS_gettid, 0, 0, 0, 0), SIGPIPE, 0);
	return -EPIPE;
}

/* What has been read cannot be put back, so this waits if it must. */
static long write_all(int fd, long from, long size)
{
	for (long done = 0; done < size;) {
		const long written = plain_call(SYS_write, fd, from + done, size - done, 0);

		if (written == -EAGAIN)
			poll_one(fd, POLLOUT, true);
		else if (written < 0 && written != -EINTR)
			return done > 0 ? done : written;
		done += MAX(written, 0);
	}
	return size;
}

/* Reads once, and writes that on. */
static long move_bytes(int from, int to, long size)
{
	const long buffer = kernel_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (buffer < 0)
		return -ENOMEM;

	long result = plain_call(SYS_read, from, buffer, size, 0);

	if (result > 0)
		result = write_all(to, buffer, result);
	plain_call(SYS_munmap, buffer, size, 0, 0);
	return result;
}

static long copy(int from, int to, uint64_t size, unsigned flags)
{
	if ((status_flags(from) & O_ACCMODE) == O_WRONLY)
		return -EBADF;

	const long events = pipe_size(from) > 0 ? await_event(from, POLLIN, flags) : POLLIN;

	if (events < 0 || !(events & POLLIN))
		return MIN(events, 0);

	const long room = await_room(to, flags);

	if (room < 0)
		return room;
	return move_bytes(from, to, (long)MIN(size, (uint64_t)MIN(room, MOST_COPIED_BYTES)));
}

static long advance(int file, const long *position, long moved)
{
	if (moved > 0)
		plain_call(SYS_lseek, file, *position, SEEK_SET, 0);
	return moved;
}

long emulate_splice(const uint64_t arguments[6])
{
	const int from = (int)arguments[0];
	const int to = (int)arguments[2];
	const long size = (long)arguments[4];
	const unsigned flags = (unsigned)arguments[5];

	if (size == 0 || (flags & ~ALL_SPLICE_FLAGS))
		return size == 0 ? 0 : -EINVAL;
	if (status_flags(from) < 0 || status_flags(to) < 0)
		return -EBADF;

	const bool from_pipe = pipe_size(from) > 0;
	const bool to_pipe = pipe_size(to) > 0;

	if (!from_pipe && !to_pipe)
		return -EINVAL;

	const int other = from_pipe ? to : from;
	long position = position_of(other);

	if (position < 0)
		return copy(from, to, (uint64_t)size, flags);
	return advance(other, &position,
		       kernel_call(SYS_splice, from, from_pipe ? 0 : (long)&position, to,
				   from_pipe ? (long)&position : 0, size, flags));
}

long emulate_sendfile(const uint64_t arguments[6])
{
	const int to = (int)arguments[0];
	const int from = (int)arguments[1];
	const long size = (long)arguments[3];
	long position = position_of(from);

	if (position >= 0)
		return advance(from, &position,
			       plain_call(SYS_sendfile, to, from, (long)&position, size));
	if (position == -EBADF || status_flags(to) < 0)
		return -EBADF;
	if (pipe_size(from) > 0 || pipe_size(to) < 0)
		return -EINVAL;
	return size == 0 ? 0 : copy(from, to, (uint64_t)size, 0);
}

static long gather_into_pipe(int fd, const struct iovec *pieces, uint64_t count, long room)
{
	long done = 0;

	for (uint64_t i = 0; i < count && done < room; i++) {
		struct iovec piece;
		long size = -EFAULT;

		if (guarded_copy(&piece, pieces + i, sizeof(piece)))
			size = write_all(fd, (long)piece.iov_base,
					 (long)MIN(piece.iov_len, (size_t)(room - done)));
		if (size < 0)
			return done > 0 ? done : size;
		done += size;
	}
	return done;
}

long emulate_vmsplice(const uint64_t arguments[6])
{
	const int fd = (int)arguments[0];
	const unsigned flags = (unsigned)arguments[3];

	if ((flags & ~ALL_SPLICE_FLAGS) || arguments[2] > UIO_MAXIOV)
		return -EINVAL;
	if (pipe_size(fd) < 0)
		return -EBADF;
	if ((status_flags(fd) & O_ACCMODE) != O_RDONLY) {
		const long room = await_room(fd, flags);

		return room < 0 ? room
				: gather_into_pipe(fd, (const void *)arguments[1], arguments[2],
						   room);
	}
	if ((flags & SPLICE_F_NONBLOCK) && poll_one(fd, POLLIN, false) < 0)
		return -EAGAIN;
	return plain_call(SYS_readv, fd, (long)arguments[1], (long)arguments[2], 0);
}
