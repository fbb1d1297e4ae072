#include "policy/resolve/agent_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"

/* The host's directory of --home, or NULL. */
static const char *home_source(const struct layout *layout)
{
	const struct view_part *home =
		layout->private_home ? layout_part_at(layout, layout->private_home) : NULL;

	return home ? home->source : NULL;
}

/*
 * Opens the directory that holds `path`, which starts with `~/`. `step` opens each one on the way,
 * and follows no link, since guests chose all that is in a home.
 */
static int open_parent(const char *home, const char *path,
		       int (*step)(struct host_fd, const char *, struct host_fd *),
		       struct host_fd *out)
{
	scoped_free char *names = text_copy(path + strlen("~/"));
	int err = host_fd_open(home, O_RDONLY | O_DIRECTORY, out);

	for (char *rest = names; err == 0 && strchr(rest, '/');) {
		scoped_fd parent = host_fd_move(out);

		err = step(parent, strsep(&rest, "/"), out);
	}
	return err;
}

static bool home_holds(const char *home, const char *path)
{
	scoped_fd parent = HOST_FD_NONE;

	return open_parent(home, path, directory_open, &parent) == 0 &&
	       fstatat(parent.raw, basename(path), &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
}

bool agent_has_login(const struct policy *policy, const struct layout *layout)
{
	const char *home = home_source(layout);

	for (size_t i = 0; home && i < policy->login_files.count; i++)
		if (home_holds(home, policy->login_files.items[i]))
			return true;
	return false;
}

static char *path_of(const char *added_file)
{
	return must_have(strndup(added_file, strcspn(added_file, "=")));
}

void agent_add_etc_files(const struct policy *policy, struct layout *layout)
{
	for (size_t i = 0; i < policy->added_files.count; i++) {
		const char *file = policy->added_files.items[i];
		scoped_free char *path = path_of(file);

		if (text_starts(path, "/etc/"))
			layout_add_etc_file(layout, path + strlen("/etc/"),
					    text_copy(file + strlen(path) + 1));
	}
}

static int seed(const char *home, const char *path, const char *text)
{
	scoped_fd parent = HOST_FD_NONE;
	scoped_fd file = HOST_FD_NONE;
	int err = open_parent(home, path, directory_make, &parent);

	if (err == 0)
		err = host_fd_adopt(openat(parent.raw, basename(path),
					   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
				    &file);
	/* Whatever guests have put there, or on the way, is theirs. */
	if (err < 0)
		return err == -EEXIST || err == -ENOTDIR || err == -ELOOP ? 0 : err;
	err = host_fd_write_all(file, text, strlen(text));
	if (err < 0)
		unlinkat(parent.raw, basename(path), 0);
	return err;
}

int agent_seed_home(const struct policy *policy, const char *home, struct problem *problem)
{
	/* Backwards, so that of two texts for one path the later wins. */
	for (size_t i = policy->added_files.count; i-- > 0;) {
		const char *file = policy->added_files.items[i];
		scoped_free char *path = path_of(file);
		const int err = path[0] == '~' ? seed(home, path, file + strlen(path) + 1) : 0;

		if (err < 0)
			return problem_set(
				problem, err,
				"cannot write --add-file '%.300s' in '%s': %s; make room "
				"there, or choose another --home",
				path, home, strerror(-err));
	}
	return 0;
}
