#include "mcp/files/writers.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "base/text.h"

enum {
	LARGEST_FDINFO = 64 << 10
};

#define FLAGS_FIELD "\nflags:"

static enum writers kind_of(const char *process, const char *number)
{
	scoped_free char *path = text_format("/proc/%s/fdinfo/%s", process, number);
	scoped_free char *text = NULL;
	scoped_fd info = HOST_FD_NONE;

	if (host_fd_open(path, O_RDONLY, &info) < 0 ||
	    host_fd_read_all(info, LARGEST_FDINFO, &text) < 0)
		return WRITERS_NONE;

	const char *field = strstr(text, FLAGS_FIELD);
	const long flags = field ? strtol(field + strlen(FLAGS_FIELD), NULL, 8) : O_RDONLY;

	if ((flags & O_ACCMODE) == O_RDONLY)
		return WRITERS_NONE;
	return flags & O_APPEND ? WRITERS_APPENDING : WRITERS_AT_OFFSETS;
}

static const char *next_number(DIR *listing)
{
	for (struct dirent *each; (each = readdir(listing));)
		if (isdigit((unsigned char)each->d_name[0]))
			return each->d_name;
	return NULL;
}

static enum writers find_in(const char *process, const struct stat *file)
{
	scoped_free char *path = text_format("/proc/%s/fd", process);
	DIR *listing = opendir(path);
	enum writers worst = WRITERS_NONE;
	struct stat end;

	if (!listing)
		return WRITERS_NONE;
	for (const char *number; (number = next_number(listing));) {
		if (fstatat(dirfd(listing), number, &end, 0) < 0 || end.st_dev != file->st_dev ||
		    end.st_ino != file->st_ino)
			continue;

		const enum writers kind = kind_of(process, number);

		worst = MAX(worst, kind);
	}
	closedir(listing);
	return worst;
}

enum writers writers_find(struct host_fd file)
{
	scoped_free char *own = text_format("%d", getpid());
	enum writers worst = WRITERS_NONE;
	struct stat status;
	DIR *listing = fstat(file.raw, &status) == 0 ? opendir("/proc") : NULL;

	if (!listing)
		return WRITERS_AT_OFFSETS;
	for (const char *process; (process = next_number(listing));) {
		const enum writers kind =
			text_equal(process, own) ? WRITERS_NONE : find_in(process, &status);

		worst = MAX(worst, kind);
	}
	closedir(listing);
	return worst;
}

static int add_watch(struct host_fd file, struct host_fd watch)
{
	scoped_free char *path = text_format("/proc/self/fd/%d", file.raw);

	return inotify_add_watch(watch.raw, path, IN_CLOSE_WRITE) < 0 ? last_error() : 0;
}

int writers_watch(struct host_fd file, struct host_fd *watch)
{
	scoped_fd made = HOST_FD_NONE;
	int err = host_fd_adopt(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), &made);

	if (err == 0)
		err = add_watch(file, made);
	if (err == 0)
		*watch = host_fd_move(&made);
	return err;
}

/*
 * The events come last, so that a writer which closes during the search is among them. Adding the
 * watch again makes the supervisor deliver those that it has not passed on yet.
 */
bool writers_seen(struct host_fd file, struct host_fd watch)
{
	struct inotify_event event;

	return writers_find(file) != WRITERS_NONE || add_watch(file, watch) < 0 ||
	       read(watch.raw, &event, sizeof(event)) > 0;
}
