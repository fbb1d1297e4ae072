/* flock(2) on a home is held while it is changed, and a record lock while a run shows it. */
#include "state/home.h"

#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "state/home_merge.h"
#include "state/reserve.h"

char *home_path(const struct state *state, const char *name)
{
	return text_format("%s/" STATE_HOMES "/%s", state->path, name);
}

static int open_locked(const struct state *state, const char *name, struct host_fd *out)
{
	scoped_fd homes = HOST_FD_NONE;
	struct stat status = {0};
	int err = directory_make(state->directory, STATE_HOMES, &homes);

	/* It may be discarded while we wait. */
	while (err == 0 && status.st_nlink == 0) {
		host_fd_close(out);
		err = directory_make(homes, name, out);
		if (err == 0 && (flock(out->raw, LOCK_EX) < 0 || fstat(out->raw, &status) < 0))
			err = last_error();
	}
	return err;
}

static void say_exceptions(const char *home, const struct home_exceptions *exceptions)
{
	const struct displaced *overwritten = &exceptions->overwritten;
	const int deep = exceptions->deep_directories;

	if (overwritten->count > 0) {
		scoped_free char *more =
			overwritten->count > 1 ? text_format(" and %d more", overwritten->count - 1)
					       : text_copy("");

		say("another run has also changed '%s'%s in home %s; this run's version replaces "
		    "that one, which is saved in %s",
		    overwritten->first, more, home, overwritten->path);
	}
	if (deep > 0)
		say("left out of home %s: %d %s more than %d levels deep%s%s", home, deep,
		    deep == 1 ? "directory" : "directories", HOME_DEPTH,
		    exceptions->too_deep.count ? "; the files there are saved in " : "",
		    exceptions->too_deep.count ? exceptions->too_deep.path : "");
	if (exceptions->refused_attributes > 0)
		say("left out of home %s: %d extended attributes, which its file system refuses",
		    home, exceptions->refused_attributes);
}

static int merge(const struct state *state, const struct sandbox *sandbox, struct host_fd home)
{
	const struct displaced none = {.state = state, .home = sandbox->info.home};
	struct home_exceptions exceptions = {none, none, 0, 0};
	int err = home_merge(sandbox->directory, &sandbox->info, home, &exceptions);

	say_exceptions(sandbox->info.home, &exceptions);
	displaced_free(&exceptions.overwritten);
	displaced_free(&exceptions.too_deep);
	return err;
}

int home_save(const struct state *state, struct sandbox *sandbox, struct problem *problem)
{
	struct info *info = &sandbox->info;
	scoped_fd home = HOST_FD_NONE;

	if (!info->unsaved_home)
		return 0;

	int result = open_locked(state, info->home, &home);

	if (result == 0) {
		/* Each pass of a merge can be repeated. */
		do
			result = merge(state, sandbox, home);
		while (reserve_answers(state, result));
	}
	if (result == 0)
		info_note_home_saved(sandbox->directory, info);
	if (result < 0)
		problem_set(problem, result,
			    "cannot save home %s: %s; its changes stay in sandbox %s, and the next "
			    "run with that home tries again",
			    info->home, strerror(-result), sandbox->name);
	return result;
}

static bool holds_changes_of(struct sandbox *sandbox, const char *home)
{
	return info_read(sandbox->directory, &sandbox->info) == 0 && sandbox->info.unsaved_home &&
	       text_equal(sandbox->info.home, home);
}

static void save_abandoned(const struct state *state, bool transient, const char *home)
{
	scoped_list names = {0};

	state_list(state, transient ? STATE_TRANSIENT : STATE_KEPT, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_sandbox sandbox = SANDBOX_NONE;
		struct problem problem = {0};

		if (sandbox_open(state, transient, names.items[i], &sandbox) == 0 &&
		    holds_changes_of(&sandbox, home) && sandbox_lock(&sandbox, true) == 0 &&
		    holds_changes_of(&sandbox, home) && home_save(state, &sandbox, &problem) < 0)
			say("%s", problem.text);
	}
}

static int open_complete(const struct state *state, const char *name, struct host_fd *out)
{
	save_abandoned(state, false, name);
	save_abandoned(state, true, name);
	return open_locked(state, name, out);
}

int home_open(const struct state *state, const char *name, struct host_fd *out,
	      struct problem *problem)
{
	int err = open_complete(state, name, out);

	if (err == 0)
		err = directory_mark_in_use(*out);
	if (err < 0)
		return problem_set(problem, err, "cannot open home %s in '%s': %s", name,
				   state->path, strerror(-err));
	flock(out->raw, LOCK_UN);
	return 0;
}

static int open_existing(const struct state *state, const char *name, struct host_fd *out)
{
	scoped_free char *path = text_format(STATE_HOMES "/%s", name);

	return directory_open(state->directory, path, out);
}

bool home_in_use(const struct state *state, const char *name)
{
	scoped_fd home = HOST_FD_NONE;

	return open_existing(state, name, &home) == 0 && directory_is_in_use(home);
}

int home_remove(const struct state *state, const char *name, struct problem *problem)
{
	scoped_free char *path = text_format(STATE_HOMES "/%s", name);
	scoped_fd home = HOST_FD_NONE;
	int err = open_existing(state, name, &home);

	if (err == -ENOENT)
		return problem_set(problem, err, "there is no home '%s'; see 'cordon ls --homes'",
				   name);
	/* Otherwise a killed run's changes would bring it back. */
	err = open_complete(state, name, &home);
	if (err == 0 && directory_is_in_use(home))
		return problem_set(problem, -EBUSY,
				   "home %s is in use by a running sandbox; wait for that to end",
				   name);
	if (err == 0)
		err = directory_remove(state->directory, path);
	if (err < 0)
		problem_set(problem, err, "cannot remove home %s: %s", name, strerror(-err));
	return err;
}
