#include "layer/scratch.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/number.h"

#define PASSED_FLAGS (O_ACCMODE | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | O_DIRECT | O_NOATIME)

struct file_name {
	char text[1 + sizeof(struct decimal)];
};

static struct file_name spell(struct scratch_name name)
{
	struct file_name spelled = {{(char)name.kind}};

	memcpy(spelled.text + 1, decimal(name.number).text, sizeof(struct decimal));
	return spelled;
}

int scratch_init(struct scratch *scratch, const struct host_access *host, struct host_fd sandbox)
{
	char path[PATH_MAX];

	if (mkdirat(sandbox.raw, "data", 0700) < 0 && errno != EEXIST)
		return last_error();

	int err = host_fd_open_at(sandbox, "data", O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
				  &scratch->data);

	if (err < 0)
		return err;
	err = host_name_of(host, scratch->data, path);
	if (err < 0)
		return err;
	scratch->path = strdup(path);
	return scratch->path ? 0 : -ENOMEM;
}

void scratch_free(struct scratch *scratch)
{
	host_fd_close(&scratch->data);
	free(scratch->path);
}

int scratch_open(struct scratch *scratch, struct scratch_name name, int flags,
		 struct scratch_file *out)
{
	return host_fd_open_at(scratch->data, spell(name).text, flags & PASSED_FLAGS, &out->fd);
}

int scratch_create_content(struct scratch *scratch, uint64_t number, int flags,
			   struct scratch_file *out)
{
	return host_fd_open_at(scratch->data, spell(scratch_content(number)).text,
			       (flags & PASSED_FLAGS) | O_CREAT | O_EXCL, &out->fd);
}

int scratch_create_unopened(struct scratch *scratch, struct scratch_name name)
{
	mode_t type = name.kind == SCRATCH_FIFO ? S_IFIFO : S_IFREG;

	if (name.kind == SCRATCH_STAND_IN)
		return (int)checked(mkdirat(scratch->data.raw, spell(name).text, 0700));
	return (int)checked(mknodat(scratch->data.raw, spell(name).text, type | 0600, 0));
}

void scratch_remove(struct scratch *scratch, struct scratch_name name)
{
	/* What this leaves behind, scratch_tidy() finds. */
	unlinkat(scratch->data.raw, spell(name).text,
		 name.kind == SCRATCH_STAND_IN ? AT_REMOVEDIR : 0);
}

int scratch_link(struct scratch *scratch, struct scratch_name name, struct host_fd directory,
		 const char *new_name)
{
	return (int)checked(
		linkat(scratch->data.raw, spell(name).text, directory.raw, new_name, 0));
}

int scratch_stat(struct scratch *scratch, struct scratch_name name, struct statx *out)
{
	return (int)checked(statx(scratch->data.raw, spell(name).text, 0, STATX_WANTED, out));
}

int scratch_set_times(struct scratch *scratch, uint64_t number, const struct timespec times[2])
{
	return (int)checked(
		utimensat(scratch->data.raw, spell(scratch_content(number)).text, times, 0));
}

int scratch_touch(struct scratch_file file)
{
	return (int)checked(futimens(file.fd.raw, NULL));
}

int scratch_truncate(struct scratch_file file, off_t length)
{
	return (int)checked(ftruncate(file.fd.raw, length));
}

static ssize_t copy_through_memory(struct scratch_file file, struct host_file source, off_t at,
				   size_t size)
{
	char buffer[32768];
	ssize_t got =
		pread(source.fd.raw, buffer, size < sizeof(buffer) ? size : sizeof(buffer), at);

	return got <= 0 ? got : pwrite(file.fd.raw, buffer, (size_t)got, at);
}

/* Returns how far it got. */
static off_t copy_extent(struct scratch_file file, struct host_file source, off_t at, off_t end)
{
	bool in_kernel = true;

	while (at < end) {
		off_t from = at;
		off_t to = at;
		size_t size = (size_t)(end - at);
		ssize_t copied = -1;

		if (in_kernel)
			copied = copy_file_range(source.fd.raw, &from, file.fd.raw, &to, size, 0);
		in_kernel = copied > 0;
		if (!in_kernel)
			copied = copy_through_memory(file, source, at, size);
		if (copied <= 0)
			return copied < 0 ? last_error() : at; /* the host has just shortened it */
		at += copied;
	}
	return at;
}

off_t scratch_fill_counting(struct scratch_file file, struct host_file source, off_t size)
{
	off_t written = 0;

	if (size == 0 || ioctl(file.fd.raw, FICLONE, source.fd.raw) == 0)
		return 0;
	for (off_t at = 0; at < size;) {
		off_t start = lseek(source.fd.raw, at, SEEK_DATA);

		if (start < 0 && errno == ENXIO)
			break;

		off_t end = start < 0 ? -1 : lseek(source.fd.raw, start, SEEK_HOLE);

		if (end <= start) { /* the file system knows nothing of holes */
			start = at;
			end = size;
		}

		const off_t reached = copy_extent(file, source, start, end < size ? end : size);

		if (reached < 0)
			return reached;
		written += reached - start;
		at = end;
	}

	/* XFS writes a file out before it sets the size. */
	const int err = written == size ? 0 : scratch_truncate(file, size);

	return err < 0 ? err : written;
}

int scratch_fill(struct scratch_file file, struct host_file source, off_t size)
{
	const off_t written = scratch_fill_counting(file, source, size);

	return written < 0 ? (int)written : 0;
}

static int write_out(struct scratch *scratch, uint64_t number, bool wait)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	int err = scratch_open(scratch, scratch_content(number), O_RDONLY, &file);

	if (err < 0)
		return err == -ENOENT ? 0 : err;
	return (int)checked(wait ? fsync(file.fd.raw)
				 : sync_file_range(file.fd.raw, 0, 0, SYNC_FILE_RANGE_WRITE));
}

int scratch_sync(struct scratch *scratch, const struct wire_writer *numbers)
{
	int err = numbers->failed ? -ENOMEM : 0;

	/* With all the writes under way, one commit of the file system serves every file. */
	for_each_item(const uint64_t, number, *numbers)
		write_out(scratch, *number, false);
	for_each_item(const uint64_t, number, *numbers) {
		if (err == 0)
			err = write_out(scratch, *number, true);
	}
	return err;
}

struct tidying {
	struct scratch *scratch;
	bool (*wanted)(void *self, uint64_t number);
	void *self;
};

static int tidy_one(void *self, const char *text, uint64_t inode, uint8_t type)
{
	const struct tidying *tidying = self;
	struct scratch_name name = {(enum scratch_kind)text[0], strtoull(text + 1, NULL, 10)};

	(void)inode;
	(void)type;
	if (name.kind != SCRATCH_CONTENT || !tidying->wanted(tidying->self, name.number))
		scratch_remove(tidying->scratch, name);
	return 0;
}

int scratch_tidy(struct scratch *scratch, bool (*wanted)(void *self, uint64_t number), void *self)
{
	struct tidying tidying = {scratch, wanted, self};

	return host_list((struct host_pin){scratch->data}, tidy_one, &tidying);
}

int scratch_tag(struct scratch *scratch, struct scratch_file file, int flags)
{
	struct flock tag = {
		.l_type = (flags & O_ACCMODE) == O_WRONLY ? F_WRLCK : F_RDLCK,
		.l_start = (off_t)++scratch->last_tag,
		.l_len = 1,
	};

	/* Access mode 3 can neither read nor write, and so can take no lock and needs no file. */
	if ((flags & O_ACCMODE) == O_ACCMODE)
		return 0;
	return (int)checked(fcntl(file.fd.raw, F_OFD_SETLK, &tag));
}

bool scratch_tag_held(struct scratch_file file, uint64_t tag)
{
	struct flock probe = {.l_type = F_WRLCK, .l_start = (off_t)tag, .l_len = tag ? 1 : 0};

	return fcntl(file.fd.raw, F_OFD_GETLK, &probe) < 0 || probe.l_type != F_UNLCK;
}

bool scratch_in_use(struct scratch *scratch, struct scratch_name name, uint64_t tag)
{
	scoped_scratch_file file = {HOST_FD_NONE};
	int err = scratch_open(scratch, name, O_RDONLY, &file);

	return err < 0 ? err != -ENOENT : scratch_tag_held(file, tag);
}
