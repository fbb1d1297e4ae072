#include "cli/nonblocking.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "base/text.h"

unsigned tty_device(struct host_fd fd)
{
	unsigned device = 0;

	return isatty(fd.raw) && ioctl(fd.raw, TIOCGDEV, &device) == 0 ? device : 0;
}

int tty_reopen(struct host_fd fd, struct host_fd *out)
{
	scoped_free char *link = text_format("/proc/self/fd/%d", fd.raw);
	/* After su(1) the device is somebody else's, but /dev/tty still leads to it. */
	const char *paths[] = {link, "/dev/tty"};

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		scoped_fd again = HOST_FD_NONE;

		if (host_fd_open(paths[i], O_RDWR | O_NONBLOCK, &again) == 0 &&
		    tty_device(again) == tty_device(fd)) {
			*out = host_fd_move(&again);
			return 0;
		}
	}
	return host_fd_duplicate(fd, out);
}

int stream_reopen(struct host_fd fd, int access, struct host_fd *out)
{
	scoped_free char *link = text_format("/proc/self/fd/%d", fd.raw);
	struct stat status;

	if (isatty(fd.raw))
		return tty_reopen(fd, out);
	/* A FIFO that is opened to read after its writers have gone never reports their end. */
	if (access == O_WRONLY && fstat(fd.raw, &status) == 0 && S_ISFIFO(status.st_mode) &&
	    host_fd_open(link, O_WRONLY | O_NONBLOCK, out) == 0)
		return 0;
	return host_fd_duplicate(fd, out);
}

/* A pipe of another user's cannot be opened again as non-blocking. */
static bool is_blocking_pipe(struct host_fd fd)
{
	struct stat status;

	return !(fcntl(fd.raw, F_GETFL) & O_NONBLOCK) && fstat(fd.raw, &status) == 0 &&
	       S_ISFIFO(status.st_mode);
}

/* Others may share a socket's O_NONBLOCK flag, so it is left alone. */
ssize_t stream_write_now(struct host_fd fd, const void *data, size_t size)
{
	ssize_t sent = checked(send(fd.raw, data, size, MSG_DONTWAIT | MSG_NOSIGNAL));

	if (sent != -ENOTSOCK)
		return sent;
	if (!is_blocking_pipe(fd))
		return checked(write(fd.raw, data, size));
	return poll_now(fd, POLLOUT) ? checked(write(fd.raw, data, MIN(size, PIPE_BUF))) : -EAGAIN;
}
