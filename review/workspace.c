#include "review/workspace.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/random_word.h"
#include "base/scoped.h"

#define PREFIX "tmp."

enum {
	ENOUGH_BYTES = 64 << 20,
	ENOUGH_FILES = 10000,
	SETTLING_SECONDS = 10, /* a younger one may be about to be marked as in use */
};

/* A file system that makes inodes as it needs them reports none. */
static bool has_room(struct host_fd directory)
{
	struct statvfs status;

	return fstatvfs(directory.raw, &status) == 0 &&
	       status.f_bavail * status.f_frsize >= ENOUGH_BYTES &&
	       (status.f_files == 0 || status.f_favail >= ENOUGH_FILES);
}

static bool make_in(const char *parent, const char *prefix, struct workspace *out)
{
	scoped_free char *word = random_word();
	scoped_free char *resolved = realpath(parent, NULL);

	text_replace(&out->path,
		     text_format("%s/%s%s", resolved ? resolved : parent, prefix, word));
	if (mkdir(out->path, S_IRWXU) < 0 ||
	    host_fd_open(out->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &out->directory) < 0)
		return false;
	directory_mark_in_use(out->directory);
	return true;
}

struct workspace workspace_make(const struct sandbox *sandbox)
{
	struct workspace workspace = {NULL, HOST_FD_NONE};

	if (!(has_room(sandbox->directory) && make_in(sandbox->path, PREFIX, &workspace)) &&
	    !make_in("/tmp", "cordon-review-", &workspace))
		make_in(sandbox->path, PREFIX, &workspace);
	return workspace;
}

void workspace_remove(struct workspace *workspace)
{
	if (host_fd_valid(workspace->directory) && rmdir(workspace->path) < 0 && errno != ENOENT &&
	    directory_clear(workspace->directory) == 0)
		rmdir(workspace->path);
	host_fd_close(&workspace->directory);
	text_replace(&workspace->path, NULL);
}

void workspace_sweep(const struct sandbox *sandbox)
{
	scoped_list names = {0};

	directory_list(sandbox->directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_fd directory = HOST_FD_NONE;
		struct stat status;

		if (text_starts(names.items[i], PREFIX) &&
		    directory_open(sandbox->directory, names.items[i], &directory) == 0 &&
		    fstat(directory.raw, &status) == 0 &&
		    status.st_mtime + SETTLING_SECONDS < time(NULL) &&
		    !directory_is_in_use(directory))
			directory_remove(sandbox->directory, names.items[i]);
	}
}
