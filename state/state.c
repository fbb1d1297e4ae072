#include "state/state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "layer/frozen.h"
#include "state/image_stamp.h"
#include "state/undo_history.h"

static const char *const temporary_directories[] = {"/var/tmp", "/tmp"};

/* As `mkdir -p`, with mode 0700. */
static int make_directories(const char *path)
{
	scoped_free char *partial = text_copy(path);

	for (char *end = partial + 1;; end++) {
		end = strchrnul(end, '/');

		char separator = *end;

		*end = '\0';
		if (mkdir(partial, 0700) < 0 && errno != EEXIST)
			return last_error();
		if (!separator)
			return 0;
		*end = separator;
	}
}

static bool holds_only_state(struct host_fd directory)
{
	static const char *const own[] = {
		STATE_KEPT,  STATE_TRANSIENT,  STATE_HOMES,
		STATE_SAVED, STATE_RESERVE,    STATE_PLACEHOLDER_KEY,
		STATE_UNDO,  FROZEN_DIRECTORY, IMAGES_DIRECTORY,
		"ci",	     "links",
	};
	scoped_list names = {0};
	size_t known = 0;

	if (directory_list(directory, &names) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(own); i++)
		known += text_list_has(&names, own[i]);
	return known == names.count;
}

/* Returns -EPERM if it is somebody else's, and -ENOTEMPTY if it is open to others and in use. */
static int make_private(struct host_fd directory, const struct stat *status)
{
	if (status->st_uid != geteuid())
		return -EPERM;
	if (status->st_mode & 077) {
		/* Root may have named /tmp, and must not lock everybody out of it. */
		if ((status->st_mode & S_ISVTX) || !holds_only_state(directory))
			return -ENOTEMPTY;
		if (fchmod(directory.raw, 0700) < 0)
			return last_error();
	}
	return 0;
}

static int open_private(const char *path, int flags, struct state *out)
{
	scoped_fd directory = HOST_FD_NONE;
	struct stat status;
	int err = host_fd_open(path, O_RDONLY | O_DIRECTORY | flags, &directory);

	if (err == -ENOENT) {
		err = make_directories(path);
		if (err == 0)
			err = host_fd_open(path, O_RDONLY | O_DIRECTORY | flags, &directory);
	}
	if (err < 0)
		return err;
	if (fstat(directory.raw, &status) < 0)
		return last_error();
	err = make_private(directory, &status);
	if (err < 0)
		return err;

	char *resolved = realpath(path, NULL);

	if (!resolved)
		return last_error();
	*out = (struct state){
		host_fd_move(&directory), resolved, status.st_dev, status.st_ino, false, false};
	return 0;
}

static int open_at_path(const char *path, int flags, struct state *out)
{
	int err = open_private(path, flags, out);

	if (err == 0)
		err = (int)checked(faccessat(out->directory.raw, ".", W_OK, 0));
	if (err < 0)
		state_close(out);
	return err;
}

/* Returns NULL without a home of one's own: under sudo, root must leave nothing in the user's. */
static char *usual_path(const struct account *account)
{
	const char *base = getenv("XDG_STATE_HOME");
	struct stat home;

	if (base && *base == '/')
		return path_join(base, "cordon");
	if (!account->home || stat(account->home, &home) < 0 || home.st_uid != geteuid())
		return NULL;
	return path_join(account->home, ".local/state/cordon");
}

/* Anybody can make a name here, so it counts only as a real directory that the user owns. */
static int open_fallback(struct state *out)
{
	for (size_t i = 0; i < ARRAY_LENGTH(temporary_directories); i++) {
		const char *parent = temporary_directories[i];
		scoped_free char *path = text_format("%s/cordon-%u", parent, geteuid());

		if (access(parent, F_OK) == 0 && open_at_path(path, O_NOFOLLOW, out) == 0) {
			out->is_fallback = true;
			return 0;
		}
	}
	return -EACCES;
}

static int explain(int err, const char *path, struct problem *problem)
{
	const char *cause = strerror(-err);

	if (err == -EPERM)
		cause = "it belongs to another user";
	else if (err == -ENOTEMPTY)
		cause = "it is open to other users and used for other things";
	return problem_set(problem, err,
			   "cannot keep state in '%s': %s; set CORDON_STATE_DIR to a new, writable "
			   "directory of your own",
			   path, cause);
}

int state_open(const struct account *account, struct state *out, struct problem *problem)
{
	const char *chosen = getenv("CORDON_STATE_DIR");

	if (chosen && *chosen) {
		int err = open_at_path(chosen, 0, out);

		return err < 0 ? explain(err, chosen, problem) : 0;
	}

	scoped_free char *usual = usual_path(account);
	int err = usual ? open_at_path(usual, 0, out) : -ENOENT;

	if (err == 0 || open_fallback(out) == 0)
		return 0;
	if (usual)
		return explain(err, usual, problem);
	return problem_set(
		problem, err,
		"nowhere to keep state: you have no home, and /var/tmp and /tmp cannot be "
		"used; set CORDON_STATE_DIR to a writable directory of your own");
}

static bool has_sandboxes(const struct state *state)
{
	scoped_list names = {0};

	state_list(state, STATE_KEPT, &names);
	return names.count > 0;
}

/* The one that state_open() would have taken, had it been writable. */
static bool open_read_only(const struct account *account, struct state *out)
{
	const char *chosen = getenv("CORDON_STATE_DIR");
	scoped_free char *path = chosen && *chosen ? text_copy(chosen) : usual_path(account);

	out->is_read_only = path && access(path, F_OK) == 0 && access(path, W_OK) < 0 &&
			    open_private(path, 0, out) == 0 && has_sandboxes(out);
	return out->is_read_only;
}

int state_open_to_look(const struct account *account, struct state *out, struct problem *problem)
{
	scoped_state read_only = STATE_NONE;
	struct problem ignored = {0};

	if (!open_read_only(account, &read_only))
		return state_open(account, out, problem);
	/* Runs have gone on in the fallback, and their last lines name sandboxes there. */
	if (state_open(account, out, &ignored) == 0 && has_sandboxes(out)) {
		say("'%s' is read-only; set CORDON_STATE_DIR to it to reach the sandboxes there",
		    read_only.path);
		return 0;
	}
	state_close(out);
	*out = read_only;
	read_only = STATE_NONE;
	return 0;
}

void state_close(struct state *state)
{
	host_fd_close(&state->directory);
	text_replace(&state->path, NULL);
}

void state_list(const struct state *state, const char *subdirectory, struct text_list *names)
{
	scoped_fd directory = HOST_FD_NONE;

	if (directory_open(state->directory, subdirectory, &directory) == 0)
		directory_list(directory, names);
}
