#include "base/fd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/scoped.h"

void host_fd_close(struct host_fd *fd)
{
	if (!host_fd_valid(*fd))
		return;

	int saved = errno;

	close(host_fd_move(fd).raw);
	errno = saved;
}

int host_fd_duplicate(struct host_fd fd, struct host_fd *out)
{
	return host_fd_adopt(fcntl(fd.raw, F_DUPFD_CLOEXEC, 0), out);
}

int host_fd_open_at(struct host_fd dir, const char *name, int flags, struct host_fd *out)
{
	return host_fd_adopt(openat(dir.raw, name, flags | O_CLOEXEC | O_NOCTTY, 0600), out);
}

int host_fd_open(const char *path, int flags, struct host_fd *out)
{
	return host_fd_open_at((struct host_fd){AT_FDCWD}, path, flags, out);
}

int host_fd_write_all(struct host_fd fd, const void *data, size_t size)
{
	const char *next = data;

	while (size > 0) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd.raw, next, size));

		if (written < 0)
			return last_error();
		next += written;
		size -= (size_t)written;
	}
	return 0;
}

ssize_t host_fd_read_all(struct host_fd fd, size_t limit, char **out)
{
	scoped_free char *text = NULL;
	size_t length = 0;
	size_t capacity = 0;

	for (;;) {
		if (length == capacity) {
			capacity = capacity ? capacity * 2 : 4096;

			char *grown = realloc(text, capacity + 1);

			if (!grown)
				return -ENOMEM;
			text = grown;
		}

		ssize_t got = TEMP_FAILURE_RETRY(read(fd.raw, text + length, capacity - length));

		if (got < 0)
			return last_error();
		if (got == 0)
			break;
		length += (size_t)got;
		if (length > limit)
			return -EFBIG;
	}
	text[length] = '\0';
	*out = move_pointer(&text);
	return (ssize_t)length;
}

int host_fd_sealed(const char *name, unsigned flags, const void *data, size_t size,
		   struct host_fd *out)
{
	const int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
	scoped_fd fd = HOST_FD_NONE;
	int err = host_fd_adopt(memfd_create(name, flags | MFD_CLOEXEC | MFD_ALLOW_SEALING), &fd);

	if (err < 0)
		return err;
	err = host_fd_write_all(fd, data, size);
	if (err < 0)
		return err;
	if (fcntl(fd.raw, F_ADD_SEALS, seals) < 0 || lseek(fd.raw, 0, SEEK_SET) < 0)
		return last_error();
	*out = host_fd_move(&fd);
	return 0;
}
