#include "state/home_displaced.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"

static int make_top(struct displaced *displaced)
{
	scoped_fd saved = HOST_FD_NONE;
	const time_t now = time(NULL);
	char date[32] = "";
	struct tm local;
	int err = directory_make(displaced->state->directory, STATE_SAVED, &saved);

	if (err < 0)
		return err;
	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &local);

	scoped_free char *path = text_format("%s/" STATE_SAVED "/home-%s-%s-XXXXXX",
					     displaced->state->path, displaced->home, date);

	if (!mkdtemp(path))
		return last_error();
	displaced->path = move_pointer(&path);
	return 0;
}

/* Opens the parent of `*path`, and leaves only the last name there. */
static int make_way(const struct displaced *displaced, char **path, struct host_fd *out)
{
	scoped_fd directory = HOST_FD_NONE;
	int err = host_fd_open(displaced->path, O_RDONLY | O_DIRECTORY, &directory);

	while (err == 0 && strchr(*path, '/')) {
		scoped_fd parent = host_fd_move(&directory);

		err = directory_make(parent, strsep(path, "/"), &directory);
	}
	if (err == 0)
		*out = host_fd_move(&directory);
	return err;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as what has been kept so far. */
static int keep(struct host_fd from, const char *name, struct host_fd to, const char *new_name);

/* Files of this directory have been kept already, so the rest joins them. */
static int keep_children(struct host_fd from, const char *name, struct host_fd to,
			 const char *new_name)
{
	scoped_fd source = HOST_FD_NONE;
	scoped_fd target = HOST_FD_NONE;
	scoped_list names = {0};
	int err = directory_open(from, name, &source);

	if (err == 0)
		err = directory_open(to, new_name, &target);
	if (err == 0)
		err = directory_list(source, &names);
	for (size_t i = 0; i < names.count && err == 0; i++)
		err = keep(source, names.items[i], target, names.items[i]);
	return err < 0 ? err : directory_remove(from, name);
}

static int keep(struct host_fd from, const char *name, struct host_fd to, const char *new_name)
{
	struct stat status;
	int err = (int)checked(fstatat(from.raw, name, &status, AT_SYMLINK_NOFOLLOW));

	if (err < 0)
		return err;
	/* A file system without hard links leaves the name empty for a moment. */
	if ((S_ISDIR(status.st_mode) || linkat(from.raw, name, to.raw, new_name, 0) < 0) &&
	    renameat2(from.raw, name, to.raw, new_name, RENAME_NOREPLACE) < 0)
		return errno == EEXIST ? keep_children(from, name, to, new_name) : last_error();
	return (int)checked(fsync(to.raw));
}
/* NOLINTEND(misc-no-recursion) */

int displaced_add(struct displaced *displaced, struct host_fd directory, const char *name,
		  const char *path)
{
	scoped_free char *names = text_copy(path);
	scoped_fd parent = HOST_FD_NONE;
	char *last = names;
	int err = displaced->path ? 0 : make_top(displaced);

	if (err == 0)
		err = make_way(displaced, &last, &parent);
	if (err == 0)
		err = keep(directory, name, parent, last);
	if (err == 0 && displaced->count++ == 0)
		displaced->first = text_copy(path);
	return err;
}

void displaced_free(struct displaced *displaced)
{
	free(displaced->path);
	free(displaced->first);
}
