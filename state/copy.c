#include "state/copy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "layer/scratch.h"

/* A backing file's times are those that guests see, so they are copied and left undisturbed. */
static int copy_file(struct host_fd from, struct host_fd to, const char *name,
		     const struct stat *status)
{
	scoped_fd source = HOST_FD_NONE;
	scoped_scratch_file copy = {HOST_FD_NONE};
	int err = host_fd_open_at(from, name, O_RDONLY | O_NOFOLLOW | O_NOATIME, &source);

	if (err == 0)
		err = host_fd_adopt(
			openat(to.raw, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
			&copy.fd);
	if (err < 0)
		return err;

	const off_t written = scratch_fill(copy, source, status->st_size);

	if (written < 0)
		return (int)written;
	return (int)checked(
		futimens(copy.fd.raw, (struct timespec[]){status->st_atim, status->st_mtim}));
}

/* Whatever is not a regular file belongs to one run or one command. */
static int copy_files(struct host_fd from, struct host_fd to)
{
	scoped_list names = {0};
	int err = directory_list(from, &names);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		struct stat status;

		err = (int)checked(fstatat(from.raw, names.items[i], &status, AT_SYMLINK_NOFOLLOW));
		if (err == 0 && S_ISREG(status.st_mode))
			err = copy_file(from, to, names.items[i], &status);
	}
	return err;
}

int sandbox_copy(const struct sandbox *from, const struct sandbox *to)
{
	scoped_fd data = HOST_FD_NONE;
	scoped_fd new_data = HOST_FD_NONE;
	int err = copy_files(from->directory, to->directory);

	if (err < 0)
		return err;
	err = directory_open(from->directory, SCRATCH_DIRECTORY, &data);
	if (err < 0)
		return err == -ENOENT ? 0 : err;
	err = directory_make(to->directory, SCRATCH_DIRECTORY, &new_data);
	return err < 0 ? err : copy_files(data, new_data);
}
