/* gitrepository-layout(5) describes these files. */
#include "state/worktree.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/scoped.h"

#define GIT_FILE_PREFIX "gitdir: "

/* The path in a one-line file of git's, which may be relative to the file's directory; or NULL. */
static char *read_pointer(const char *directory, const char *name, const char *prefix)
{
	scoped_free char *path = path_join(directory, name);
	scoped_free char *text = NULL;
	scoped_fd file = HOST_FD_NONE;
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    host_fd_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file) < 0 ||
	    host_fd_read_all(file, PATH_MAX, &text) < 0 || !text_starts(text, prefix))
		return NULL;

	char *pointer = text + strlen(prefix);

	for (char *end = strchr(pointer, '\0'); end > pointer && strchr("\r\n", end[-1]); end--)
		end[-1] = '\0';
	return *pointer == '/' ? text_copy(pointer) : path_join(directory, pointer);
}

static bool points_at(const char *directory, const char *name, const char *expected)
{
	scoped_free char *pointer = read_pointer(directory, name, "");
	scoped_resolution resolution = {0};

	return pointer && path_resolve(pointer, &resolution) == 0 &&
	       text_equal(resolution.end, expected);
}

static bool owns(const char *directory, const char *name, mode_t type)
{
	scoped_free char *path = path_join(directory, name);
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type &&
	       (status.st_uid == geteuid() || geteuid() == 0);
}

static bool is_own_repository(const char *path)
{
	return owns(path, ".", S_IFDIR) && owns(path, "HEAD", S_IFREG) &&
	       owns(path, "objects", S_IFDIR) && owns(path, "refs", S_IFDIR);
}

/* The way back must lie outside the project, where whoever wrote the project could not write. */
static char *repository_of(const char *git_directory, const char *target)
{
	scoped_free char *worktrees = path_parent(git_directory);
	scoped_free char *repository = path_parent(worktrees);
	scoped_free char *git_file = path_join(target, ".git");

	if (path_within(git_directory, target) ||
	    !text_equal(strrchr(worktrees, '/'), "/worktrees") ||
	    !points_at(git_directory, "gitdir", git_file) ||
	    !points_at(git_directory, "commondir", repository) || !is_own_repository(repository))
		return NULL;
	return move_pointer(&repository);
}

char *worktree_repository(const char *target, struct resolution *way)
{
	scoped_free char *pointer = read_pointer(target, ".git", GIT_FILE_PREFIX);
	scoped_resolution unwanted = {0};

	way = way ? way : &unwanted;
	return pointer && path_resolve(pointer, way) == 0 ? repository_of(way->end, target) : NULL;
}
