#include "state/branch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/readdir.h"
#include "base/scoped.h"
#include "layer/layer.h"
#include "layer/save.h"

/* A backing file's times are those that guests see, so they are copied and left undisturbed. */
static int copy_file(struct host_fd from, struct host_fd to, const char *name)
{
	scoped_fd source = HOST_FD_NONE;
	scoped_scratch_file copy = {HOST_FD_NONE};
	struct stat status;
	int err = host_fd_open_at(from, name, O_RDONLY | O_NOFOLLOW | O_NOATIME, &source);

	if (err == 0)
		err = (int)checked(fstat(source.raw, &status));
	if (err == 0)
		err = host_fd_open_at(to, name, O_WRONLY | O_CREAT | O_EXCL, &copy.fd);
	if (err != 0)
		return err;

	const off_t written = scratch_fill(copy, source, status.st_size);

	if (written < 0)
		return (int)written;
	return (int)checked(
		futimens(copy.fd.raw, (struct timespec[]){status.st_atim, status.st_mtim}));
}

static bool is_content(const char *name)
{
	return name[0] == SCRATCH_CONTENT;
}

static bool is_inherited(const char *name)
{
	return !strstr(name, ".new") &&
	       (text_starts(name, "info") || text_starts(name, "damage") ||
		text_equal(name, "home.saved") || text_equal(name, JOURNAL_NAME));
}

static int copy_files(struct host_fd from, struct host_fd to, bool (*is_wanted)(const char *name))
{
	scoped_list names = {0};
	int err = directory_list(from, &names);

	for (size_t i = 0; i < names.count && err == 0; i++) {
		if (is_wanted(names.items[i]))
			err = copy_file(from, to, names.items[i]);
		/* A paused supervisor goes on removing files that have no name. */
		err = err == -ENOENT ? 0 : err;
	}
	return err;
}

int branch_make(UNUSED const struct state *state, struct sandbox *from, struct host_fd to,
		enum branch_kind kind)
{
	scoped_fd data = HOST_FD_NONE;
	scoped_fd new_data = HOST_FD_NONE;
	int err = directory_open(from->directory, SCRATCH_DIRECTORY, &data);

	if (err == 0)
		err = directory_make(to, SCRATCH_DIRECTORY, &new_data);
	if (err == 0)
		err = copy_files(data, new_data, is_content);
	if (err == 0 || err == -ENOENT)
		err = copy_files(from->directory, to, is_inherited);
	return err == 0 && kind == BRANCH_DURABLE ? (int)checked(syncfs(to.raw)) : err;
}

static uint64_t bytes_of(struct host_fd directory, const char *name)
{
	struct statx status;

	return stat_name(directory, name, &status) == 0 ? status.stx_blocks * S_BLKSIZE : 0;
}

struct branch_sizes branch_measure(struct host_fd directory)
{
	struct branch_sizes sizes = {.own = bytes_of(directory, JOURNAL_NAME)};
	scoped_fd data = HOST_FD_NONE;
	scoped_list names = {0};

	if (directory_open(directory, SCRATCH_DIRECTORY, &data) == 0)
		directory_list(data, &names);
	for (size_t i = 0; i < names.count; i++)
		sizes.own += bytes_of(data, names.items[i]);
	return sizes;
}

void branch_free_unused(UNUSED const struct state *state)
{
}
