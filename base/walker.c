#include "base/walker.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"

#define PIN_DIRECTORY (O_PATH | O_DIRECTORY | O_NOFOLLOW)

void walker_reset(struct walker *walker)
{
	host_fd_close(&walker->directory);
	text_replace(&walker->path, NULL);
}

static int descend(struct host_fd *directory, const char *name, bool make)
{
	scoped_fd parent = host_fd_move(directory);
	int err = host_fd_open_at(parent, name, PIN_DIRECTORY, directory);

	if (err != -ENOENT || !make)
		return err;
	if (mkdirat(parent.raw, name, ACCESSPERMS) < 0 && errno != EEXIST)
		return last_error();
	return host_fd_open_at(parent, name, PIN_DIRECTORY, directory);
}

/* The root's path is empty here. */
static int move_to(struct walker *walker, const char *path, size_t length, bool make)
{
	size_t known = walker->path ? strlen(walker->path) : 0;
	bool is_below = walker->path && known <= length && path[known] == '/' &&
			memcmp(path, walker->path, known) == 0;

	if (is_below && known == length)
		return 0;

	size_t start = is_below ? known : 0;
	scoped_free char *names = must_have(strndup(path + start, length - start));
	scoped_fd directory = is_below ? host_fd_move(&walker->directory) : HOST_FD_NONE;
	int err = is_below ? 0 : host_fd_open("/", PIN_DIRECTORY, &directory);
	char *rest = NULL;

	walker_reset(walker);
	for (char *name = strtok_r(names, "/", &rest); name && err == 0;
	     name = strtok_r(NULL, "/", &rest))
		err = text_equal(name, "..") ? -EINVAL : descend(&directory, name, make);
	if (err == 0)
		*walker =
			(struct walker){must_have(strndup(path, length)), host_fd_move(&directory)};
	return err;
}

static int locate(struct walker *walker, const char *path, bool make, struct path_at *out)
{
	const char *slash = strrchr(path, '/');
	int err = path[0] == '/' ? move_to(walker, path, (size_t)(slash - path), make) : -EINVAL;

	if (err == 0)
		*out = (struct path_at){walker->directory, slash[1] ? slash + 1 : "."};
	return err;
}

int walker_find(struct walker *walker, const char *path, struct path_at *out)
{
	return locate(walker, path, false, out);
}

int walker_make_way(struct walker *walker, const char *path, struct path_at *out)
{
	return locate(walker, path, true, out);
}

int walker_stat(struct walker *walker, const char *path, struct statx *out)
{
	struct path_at at;
	int err = walker_find(walker, path, &at);

	*out = (struct statx){0};
	if (err != 0)
		return is_missing(err) ? 0 : err;
	err = (int)checked(statx(at.directory.raw, at.name, AT_SYMLINK_NOFOLLOW,
				 STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, out));
	/* No file has a name that its file system refuses. */
	return is_missing(err) || err == -ENAMETOOLONG || err == -EINVAL || err == -EILSEQ ? 0
											   : err;
}

mode_t walker_mode(struct walker *walker, const char *path)
{
	struct statx status;

	return walker_stat(walker, path, &status) == 0 ? status.stx_mode : 0;
}

static int open_name(struct walker *walker, const char *path, int flags, struct host_fd *out)
{
	struct path_at at;
	int err = walker_find(walker, path, &at);

	return err != 0 ? err : host_fd_open_at(at.directory, at.name, flags | O_NOFOLLOW, out);
}

static char *link_to(struct host_fd pin)
{
	return text_format("/proc/self/fd/%d", pin.raw);
}

int walker_open_file(struct walker *walker, const char *path, struct host_fd *out)
{
	scoped_fd pin = HOST_FD_NONE;
	struct stat status;
	int err = open_name(walker, path, O_PATH, &pin);

	if (err < 0)
		return err;
	if (fstat(pin.raw, &status) < 0)
		return last_error();

	scoped_free char *link = link_to(pin);

	return S_ISREG(status.st_mode) ? host_fd_open(link, O_RDONLY, out) : -EINVAL;
}

ssize_t walker_read_file(struct walker *walker, const char *path, size_t limit, char **out)
{
	scoped_fd file = HOST_FD_NONE;
	int err = walker_open_file(walker, path, &file);

	return err < 0 ? err : host_fd_read_all(file, limit, out);
}

int walker_read_link(struct walker *walker, const char *path, char **out)
{
	char text[PATH_MAX];
	struct path_at at;
	int err = walker_find(walker, path, &at);

	if (err == 0)
		err = read_link_at(at.directory, at.name, text);
	if (err < 0)
		return err;
	*out = text_copy(text);
	return 0;
}

int walker_open_directory(struct walker *walker, const char *path, struct host_fd *out)
{
	return open_name(walker, path, O_RDONLY | O_DIRECTORY, out);
}

int walker_list(struct walker *walker, const char *path, struct text_list *names)
{
	scoped_fd directory = HOST_FD_NONE;
	int err = walker_open_directory(walker, path, &directory);

	return err < 0 ? err : directory_list(directory, names);
}

int walker_set_mode(struct walker *walker, const char *path, mode_t mode)
{
	scoped_fd pin = HOST_FD_NONE;
	int err = open_name(walker, path, PIN_DIRECTORY, &pin);

	if (err < 0)
		return err;

	scoped_free char *link = link_to(pin);

	return (int)checked(chmod(link, mode));
}
