#include "mcp/files/rewrite.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "mcp/files/writers.h"

enum {
	QUIET_MS = 100
};

/* Waits until the file's last change is QUIET_MS old. Returns false if another has come by then. */
static bool is_quiet(struct host_fd file)
{
	struct stat before;
	struct stat after;
	struct timespec now;

	if (fstat(file.raw, &before) < 0 || clock_gettime(CLOCK_REALTIME, &now) < 0)
		return false;

	const int64_t age = (now.tv_sec - before.st_mtim.tv_sec) * 1000 +
			    (now.tv_nsec - before.st_mtim.tv_nsec) / 1000000;

	if (age < QUIET_MS)
		usleep((useconds_t)(QUIET_MS - MAX(age, 0)) * 1000);
	return fstat(file.raw, &after) == 0 && after.st_size == before.st_size;
}

static bool begins_with(struct host_fd file, const struct original *original)
{
	char bytes[65536];
	struct stat now;

	if (fstat(file.raw, &now) < 0 || now.st_ino != original->status.st_ino)
		return false;
	for (size_t at = 0; at < original->size; at += sizeof(bytes)) {
		const size_t size = MIN(sizeof(bytes), original->size - at);

		if (pread(file.raw, bytes, size, (off_t)at) != (ssize_t)size ||
		    memcmp(bytes, original->bytes + at, size) != 0)
			return false;
	}
	return true;
}

/* Adds the file's bytes between the two offsets to `rest`. */
static int take_appended(struct host_fd file, size_t from, size_t to, struct wire_writer *rest)
{
	void *room = wire_reserve(rest, to - from);

	if (!room)
		return -ENOMEM;
	return pread(file.raw, room, to - from, (off_t)from) == (ssize_t)(to - from) ? 0 : -EIO;
}

static int write_at(struct host_fd file, size_t offset, const void *bytes, size_t size)
{
	return lseek(file.raw, (off_t)offset, SEEK_SET) < 0 ? last_error()
							    : host_fd_write_all(file, bytes, size);
}

/*
 * The room is claimed by appending, so every other append lands wholly before or after it. It is
 * allocated first, so that a full disk leaves the file as it was.
 */
static int grow(struct host_fd file, size_t old_size, size_t start, struct wire_writer *rest)
{
	const size_t growth = start + rest->size - old_size;

	if (fallocate(file.raw, FALLOC_FL_KEEP_SIZE, (off_t)old_size, (off_t)growth) < 0 &&
	    errno != EOPNOTSUPP)
		return last_error();

	int err = (int)checked(fcntl(file.raw, F_SETFL, O_APPEND));

	if (err == 0)
		err = host_fd_write_all(file, rest->data + rest->size - growth, growth);
	if (err == 0)
		err = (int)checked(fcntl(file.raw, F_SETFL, 0));

	const off_t claimed = lseek(file.raw, 0, SEEK_CUR) - (off_t)growth;

	if (err == 0 && claimed > (off_t)old_size)
		err = take_appended(file, old_size, (size_t)claimed, rest);
	return err < 0 ? err : write_at(file, start, rest->data, rest->size);
}

/*
 * Linux cannot truncate on condition that a file has not grown. So this is done only to a file that
 * is quiet and has no other writer, and one that arrives in that very instant is reported. The
 * truncation comes before the write, so that every later append lands behind the new content.
 */
static int shrink(struct host_fd file, const struct original *original, size_t start,
		  const struct wire_writer *rest, struct problem *problem)
{
	scoped_fd watch = HOST_FD_NONE;

	if (!is_quiet(file))
		return -EAGAIN;

	int err = writers_watch(file, &watch);

	if (err < 0)
		return problem_set(problem, err,
				   "cannot watch it for other writers: %s; use write_file",
				   strerror(-err));
	if (!begins_with(file, original) || writers_seen(file, watch) ||
	    lseek(file.raw, 0, SEEK_END) != (off_t)original->size)
		return -EAGAIN;
	err = (int)checked(ftruncate(file.raw, (off_t)(start + rest->size)));
	if (err == 0)
		err = write_at(file, start, rest->data, rest->size);
	if (err == 0 && writers_seen(file, watch))
		return problem_set(
			problem, -EBUSY,
			"the edit was made, but a command opened the file for writing in "
			"that instant, and what it wrote may be lost; read the file");
	return err;
}

int rewrite_end(const char *path, const struct original *original, size_t start,
		struct wire_writer *rest, struct problem *problem)
{
	const size_t size = start + rest->size;
	scoped_fd file = HOST_FD_NONE;
	const int err = host_fd_open(path, O_RDWR | O_NONBLOCK, &file);

	if (err < 0)
		return err;
	if (size < original->size)
		return shrink(file, original, start, rest, problem);
	/* A writer's offset would not move with the text, so it would overwrite its own output. */
	if (writers_find(file) == WRITERS_AT_OFFSETS || !begins_with(file, original))
		return -EAGAIN;
	return size == original->size ? write_at(file, start, rest->data, rest->size)
				      : grow(file, original->size, start, rest);
}
