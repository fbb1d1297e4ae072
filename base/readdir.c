#include "base/readdir.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

int readdir_opened(struct host_fd fd, dir_visitor *visit, void *self)
{
	_Alignas(struct dirent64) char buffer[16384];
	int result = 0;

	while (result == 0) {
		ssize_t size = getdents64(fd.raw, buffer, sizeof(buffer));

		if (size <= 0)
			return size == 0 || errno == ENOENT ? 0 : last_error();
		for (ssize_t at = 0; at < size && result == 0;) {
			const struct dirent64 *raw = (const struct dirent64 *)(buffer + at);
			const struct dir_name found = {raw->d_name, raw->d_ino, raw->d_type};

			if (strcmp(found.name, ".") != 0 && strcmp(found.name, "..") != 0)
				result = visit(self, &found);
			at += raw->d_reclen;
		}
	}
	return result;
}

int readdir_each(struct host_fd directory, dir_visitor *visit, void *self)
{
	scoped_fd fd = HOST_FD_NONE;
	const int err = host_fd_open_at(directory, ".", O_RDONLY | O_DIRECTORY, &fd);

	return err < 0 ? err : readdir_opened(fd, visit, self);
}
