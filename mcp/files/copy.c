/* A whole file of any size, to standard output or from standard input. */
#include <fcntl.h>
#include <unistd.h>

#include "mcp/files/operations.h"

static int copy(struct host_fd from, struct host_fd to)
{
	static char piece[64 << 10];

	for (;;) {
		const long size = checked(read(from.raw, piece, sizeof(piece)));
		const int err = size > 0 ? host_fd_write_all(to, piece, (size_t)size) : (int)size;

		if (size == 0 || err < 0)
			return err;
	}
}

/* A device or a FIFO might never end. */
static int check_regular(struct host_fd file, struct stat *status)
{
	if (fstat(file.raw, status) < 0)
		return last_error();
	return S_ISREG(status->st_mode) ? 0 : S_ISDIR(status->st_mode) ? -EISDIR : -ESPIPE;
}

int copy_out(const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	struct stat status;
	int err = host_fd_open(path, O_RDONLY | O_NONBLOCK, &file);

	if (err == 0)
		err = check_regular(file, &status);
	return err < 0 ? err : copy(file, (struct host_fd){STDOUT_FILENO});
}

int copy_in(const char *path, bool is_executable)
{
	const struct host_fd input = {STDIN_FILENO};
	scoped_fd file = HOST_FD_NONE;
	struct stat status;
	int err = check_regular(input, &status);

	if (err == 0)
		err = write_open(path, (size_t)status.st_size, &file);
	if (err == 0)
		err = check_regular(file, &status);
	if (err == 0)
		err = copy(input, file);
	if (err < 0 || !is_executable)
		return err;

	const mode_t mode = status.st_mode & ALLPERMS;
	const mode_t for_readers = (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2;

	return (int)checked(fchmod(file.raw, mode | for_readers));
}
