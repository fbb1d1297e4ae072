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
#include "layer/record.h"

/* Remembers the last directory, since paths come in order. */
struct cursor {
	char *path;
	struct host_fd directory;
};

#define CURSOR_NONE ((struct cursor){.directory = HOST_FD_NONE})
#define scoped_cursor __attribute__((cleanup(cursor_reset))) struct cursor

/* A name in a directory. Both are borrowed, the directory until the cursor is next used. */
struct spot {
	struct host_fd directory;
	const char *name;
};

void cursor_reset(struct cursor *cursor);

int cursor_find(struct cursor *cursor, const char *path, struct spot *out);
/* As cursor_find(), and makes the directories that are missing. */
int cursor_make_way(struct cursor *cursor, const char *path, struct spot *out);

/* Succeeds with a zeroed status if nothing is there. */
int cursor_stat(struct cursor *cursor, const char *path, struct statx *out);
/* The type and permissions; 0 if nothing can be seen there. */
mode_t cursor_mode(struct cursor *cursor, const char *path);

/* Regular files only: anything else gives -EINVAL without being opened. */
int cursor_open_file(struct cursor *cursor, const char *path, struct host_fd *out);
/* As host_fd_read_all(). */
ssize_t cursor_read_file(struct cursor *cursor, const char *path, size_t limit, char **out);
int cursor_read_link(struct cursor *cursor, const char *path, char **out);

int cursor_open_directory(struct cursor *cursor, const char *path, struct host_fd *out);
int cursor_list(struct cursor *cursor, const char *path, struct text_list *names);
/* Of a directory, even one that may not be read. */
int cursor_set_mode(struct cursor *cursor, const char *path, mode_t mode);

/* In the form in which the journal remembers a file. */
struct baseline baseline_of(const struct statx *status);
/* Whether both are one file with one content. A further link or a new mode makes no difference. */
bool baseline_same_content(const struct baseline *left, const struct baseline *right);
/* Whether nothing at all has happened to the file. `then` may be NULL, for no file. */
bool baseline_holds(const struct baseline *then, const struct baseline *now);

static inline bool is_missing(long err)
{
	return err == -ENOENT || err == -ENOTDIR;
}
