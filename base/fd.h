/* Descriptors that cordon owns. Each has one owner, and scope closes it. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct host_fd {
	int raw;
};

#define HOST_FD_NONE ((struct host_fd){-1})
#define scoped_fd __attribute__((cleanup(host_fd_close))) struct host_fd

static inline bool host_fd_valid(struct host_fd fd)
{
	return fd.raw >= 0;
}

static inline struct host_fd host_fd_move(struct host_fd *fd)
{
	struct host_fd moved = *fd;

	*fd = HOST_FD_NONE;
	return moved;
}

/* The failure that libc has just reported, as a negative errno that is never zero. */
static inline int last_error(void)
{
	int code = errno;

	return code > 0 ? -code : -EIO;
}

/* Turns libc's "-1 and errno" into a negative errno. */
static inline long checked(long result)
{
	return result < 0 ? last_error() : result;
}

/* Takes ownership of what open(2) or its like returned. */
static inline int host_fd_adopt(long result, struct host_fd *out)
{
	if (result < 0)
		return last_error();
	out->raw = (int)result;
	return 0;
}

/* Closes the descriptor, if there is one, and preserves errno. */
void host_fd_close(struct host_fd *fd);

int host_fd_duplicate(struct host_fd fd, struct host_fd *out);

/* openat(2), always with O_CLOEXEC and O_NOCTTY. A file that it creates gets mode 0600. */
int host_fd_open_at(struct host_fd dir, const char *name, int flags, struct host_fd *out);
int host_fd_open(const char *path, int flags, struct host_fd *out);

int host_fd_write_all(struct host_fd fd, const void *data, size_t size);

/*
 * Reads to the end into a NUL-terminated buffer that the caller frees. Returns the length, or
 * -EFBIG past `limit` bytes.
 */
ssize_t host_fd_read_all(struct host_fd fd, size_t limit, char **out);

/* A memfd that holds `data` and can never change again. `flags` are memfd_create(2)'s. */
int host_fd_sealed(const char *name, unsigned flags, const void *data, size_t size,
		   struct host_fd *out);
