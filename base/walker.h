/*
 * The host's files by absolute path, one component at a time. No symbolic link is ever followed, so
 * a path cannot lead anywhere but where it says, and it may be longer than PATH_MAX. Something
 * other than a directory on the way gives -ENOTDIR.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>

#include "base/scoped.h"
#include "base/stat.h"
#include "base/text.h"

/* Remembers the last directory, since paths come in order. */
struct walker {
	char *path;
	struct host_fd directory;
};

#define WALKER_NONE ((struct walker){.directory = HOST_FD_NONE})
#define scoped_walker __attribute__((cleanup(walker_reset))) struct walker

/* A name in a directory. Both are borrowed, the directory until the walker is next used. */
struct path_at {
	struct host_fd directory;
	const char *name;
};

void walker_reset(struct walker *walker);

int walker_find(struct walker *walker, const char *path, struct path_at *out);
/* As walker_find(), and makes the directories that are missing. */
int walker_make_way(struct walker *walker, const char *path, struct path_at *out);

/* Succeeds with a zeroed status if nothing is there. */
int walker_stat(struct walker *walker, const char *path, struct statx *out);
/* The type and permissions; 0 if nothing can be seen there. */
mode_t walker_mode(struct walker *walker, const char *path);

/* Regular files only: anything else gives -EINVAL without being opened. */
int walker_open_file(struct walker *walker, const char *path, struct host_fd *out);
/* As host_fd_read_all(). */
ssize_t walker_read_file(struct walker *walker, const char *path, size_t limit, char **out);
int walker_read_link(struct walker *walker, const char *path, char **out);

int walker_open_directory(struct walker *walker, const char *path, struct host_fd *out);
int walker_list(struct walker *walker, const char *path, struct text_list *names);
/* Of a directory, even one that may not be read. */
int walker_set_mode(struct walker *walker, const char *path, mode_t mode);

static inline bool is_missing(long err)
{
	return err == -ENOENT || err == -ENOTDIR;
}
