#include "layer/scratch.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/readdir.h"

#define CHUNK_BYTES (4 << 20) /* what is copied between two chances to stop */
#define PASSED_FLAGS (O_ACCMODE | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | O_DIRECT | O_NOATIME)

struct scratch_file_name scratch_name_text(struct scratch_name name)
{
	struct scratch_file_name result = {{(char)name.kind}};

	memcpy(result.text + 1, decimal(name.number).text, sizeof(struct decimal));
	return result;
}

struct scratch_name scratch_name_parse(const char *text)
{
	return (struct scratch_name){text[0], text[0] ? strtoull(text + 1, NULL, 10) : 0};
}

int scratch_open_directory(struct host_fd sandbox, struct scratch *out)
{
	return host_fd_open_at(sandbox, SCRATCH_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
			       &out->data);
}

int scratch_open(struct scratch scratch, struct scratch_name name, int flags,
		 struct scratch_file *out)
{
	const struct scratch_file_name file = scratch_name_text(name);
	const int err = host_fd_open_at(scratch.data, file.text, flags & PASSED_FLAGS, &out->fd);

	if (err != -ENOENT || !host_fd_valid(scratch.frozen) || (flags & (O_ACCMODE | O_TRUNC)))
		return err;
	return host_fd_open_at(scratch.frozen, file.text, flags & PASSED_FLAGS, &out->fd);
}

int scratch_peek(struct scratch scratch, uint64_t number, struct scratch_file *out)
{
	const int err = scratch_open(scratch, scratch_content(number), O_RDONLY | O_NOATIME, out);

	/* The flag is for the owner, and some file systems give every file to somebody else. */
	return err == -EPERM ? scratch_open(scratch, scratch_content(number), O_RDONLY, out) : err;
}

int scratch_create_content(struct scratch scratch, uint64_t number, int flags,
			   struct scratch_file *out)
{
	return host_fd_open_at(scratch.data, scratch_name_text(scratch_content(number)).text,
			       (flags & PASSED_FLAGS) | O_CREAT | O_EXCL, &out->fd);
}

int scratch_create_unopened(struct scratch scratch, struct scratch_name name)
{
	mode_t type = name.kind == SCRATCH_FIFO ? S_IFIFO : S_IFREG;

	if (name.kind == SCRATCH_STAND_IN)
		return (int)checked(mkdirat(scratch.data.raw, scratch_name_text(name).text, 0700));
	return (int)checked(
		mknodat(scratch.data.raw, scratch_name_text(name).text, type | 0600, 0));
}

void scratch_remove(struct scratch scratch, struct scratch_name name)
{
	/* What this leaves behind, the next run removes. */
	unlinkat(scratch.data.raw, scratch_name_text(name).text,
		 name.kind == SCRATCH_STAND_IN ? AT_REMOVEDIR : 0);
}

int scratch_stat(struct scratch scratch, struct scratch_name name, struct statx *out)
{
	const int err = stat_name(scratch.data, scratch_name_text(name).text, out);

	if (err != -ENOENT || !host_fd_valid(scratch.frozen))
		return err;
	return stat_name(scratch.frozen, scratch_name_text(name).text, out);
}

int scratch_set_times(struct scratch scratch, uint64_t number, const struct timespec times[2])
{
	return (int)checked(utimensat(scratch.data.raw,
				      scratch_name_text(scratch_content(number)).text, times, 0));
}

int scratch_touch(struct scratch_file file)
{
	return (int)checked(futimens(file.fd.raw, NULL));
}

int scratch_truncate(struct scratch_file file, off_t length)
{
	return (int)checked(ftruncate(file.fd.raw, length));
}

static ssize_t copy_through_memory(struct scratch_file file, struct host_fd source, off_t at,
				   size_t size)
{
	char buffer[32768];
	ssize_t got = pread(source.raw, buffer, size < sizeof(buffer) ? size : sizeof(buffer), at);

	return got <= 0 ? got : pwrite(file.fd.raw, buffer, (size_t)got, at);
}

/* Returns how far it got. */
static off_t copy_extent(struct scratch_file file, struct host_fd source, off_t at, off_t end,
			 bool (*stops)(void))
{
	bool in_kernel = true;

	while (at < end) {
		off_t from = at;
		off_t to = at;
		size_t size = (size_t)MIN(end - at, CHUNK_BYTES - at % CHUNK_BYTES);
		ssize_t copied = -1;

		if (stops && (in_kernel || at % CHUNK_BYTES == 0) && stops())
			return -EINTR;
		if (in_kernel)
			copied = copy_file_range(source.raw, &from, file.fd.raw, &to, size, 0);
		in_kernel = copied > 0;
		if (!in_kernel)
			copied = copy_through_memory(file, source, at, size);
		if (copied <= 0)
			return copied < 0 ? last_error() : at; /* the host has just shortened it */
		at += copied;
	}
	return at;
}

off_t scratch_fill_unless(bool (*stops)(void), struct scratch_file file, struct host_fd source,
			  off_t size)
{
	off_t written = 0;

	if (size == 0 || ioctl(file.fd.raw, FICLONE, source.raw) == 0)
		return lseek(file.fd.raw, 0, SEEK_END) > size ? scratch_truncate(file, size) : 0;
	for (off_t at = 0; at < size;) {
		off_t start = lseek(source.raw, at, SEEK_DATA);

		if (start >= size || (start < 0 && errno == ENXIO))
			break;

		off_t end = start < 0 ? -1 : lseek(source.raw, start, SEEK_HOLE);

		if (end <= start) { /* the file system knows nothing of holes */
			start = at;
			end = size;
		}

		const off_t reached = copy_extent(file, source, start, MIN(end, size), stops);

		if (reached < 0)
			return reached;
		written += reached - start;
		at = end;
	}

	/* XFS writes a file out before it sets the size. */
	const int err = written == size ? 0 : scratch_truncate(file, size);

	return err < 0 ? err : written;
}

static int write_out(struct scratch scratch, uint64_t number, bool wait)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	int err = scratch_open(scratch, scratch_content(number), O_RDONLY, &file);

	if (err < 0)
		return err == -ENOENT ? 0 : err;
	return (int)checked(wait ? fsync(file.fd.raw)
				 : sync_file_range(file.fd.raw, 0, 0, SYNC_FILE_RANGE_WRITE));
}

int scratch_sync_files(struct scratch scratch, const struct backing_list *numbers)
{
	int err = numbers->failed ? -ENOMEM : 0;

	/* With all the writes under way, one commit of the file system serves every file. */
	vector_for_each(number, numbers)
		write_out(scratch, *number, false);
	for (size_t i = 0; i < numbers->count && err == 0; i++)
		err = write_out(scratch, numbers->items[i], true);
	return err;
}

static int sync_one(void *self, const struct dir_name *found)
{
	const struct host_fd *sandbox = self;
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open_at(*sandbox, found->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file);

	if (err < 0)
		return err == -ENXIO || err == -ENOENT ? 0 : err; /* ENXIO: the control socket */
	return (int)checked(fsync(file.raw));
}

/* To sync a new directory is to sync its new ancestors too, on Linux's file systems. */
int scratch_sync_sandbox(struct scratch scratch)
{
	scoped_fd sandbox = HOST_FD_NONE;
	int err = host_fd_open_at(scratch.data, "..", O_RDONLY | O_DIRECTORY, &sandbox);

	if (err == 0)
		err = readdir_each(sandbox, sync_one, &sandbox);
	return err < 0 ? err : (int)checked(fsync(sandbox.raw));
}
