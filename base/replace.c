#include "base/replace.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"

ssize_t file_read(struct host_fd directory, const char *name, size_t limit, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open_at(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file);

	return err < 0 ? err : host_fd_read_all(file, limit, out);
}

static bool holds(struct host_fd directory, const char *name, const void *data, size_t size)
{
	scoped_free char *present = NULL;

	return file_read(directory, name, size, &present) == (ssize_t)size &&
	       (size == 0 || (present && memcmp(present, data, size) == 0));
}

int file_replace(struct host_fd directory, const char *name, const void *data, size_t size,
		 bool durable)
{
	if (holds(directory, name, data, size))
		return 0;

	scoped_free char *draft = text_format("%s.new", name);
	scoped_fd file = HOST_FD_NONE;
	int err =
		host_fd_open_at(directory, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, &file);

	if (err == 0)
		err = host_fd_write_all(file, data, size);
	if (err == 0 && durable)
		err = (int)checked(fdatasync(file.raw));
	if (err == 0)
		err = (int)checked(renameat(directory.raw, draft, directory.raw, name));
	return err == 0 && durable ? (int)checked(fsync(directory.raw)) : err;
}
