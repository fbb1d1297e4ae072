#include "cli/sandbox.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/directory.h"

enum {
	MOST_ATTEMPTS = 100,
	/* The scratch layer is flatter than this, whatever tree a guest builds. */
	DEEPEST = 4,
};

/* Returns -EAGAIN if it is in use, and -ENOENT if it went before the lock was ours. */
static int open_locked(struct host_fd parent, const char *name, struct host_fd *out)
{
	scoped_fd directory = HOST_FD_NONE;
	struct stat held;
	struct stat named;
	int err = directory_open(parent, name, &directory);

	if (err < 0)
		return err;
	if (flock(directory.raw, LOCK_EX | LOCK_NB) < 0 || fstat(directory.raw, &held) < 0 ||
	    fstatat(parent.raw, name, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return last_error();
	if (held.st_ino != named.st_ino)
		return -ENOENT;
	*out = host_fd_move(&directory);
	return 0;
}

static int remove_locked(struct host_fd parent, const char *name, struct host_fd directory)
{
	int err = directory_clear(directory, DEEPEST);

	return err < 0 ? err : (int)checked(unlinkat(parent.raw, name, AT_REMOVEDIR));
}

/* This may take a directory that another run has made and not yet locked. That run tries again. */
static void remove_leftovers(struct host_fd parent)
{
	scoped_list names = {0};

	directory_list(parent, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_fd directory = HOST_FD_NONE;

		if (open_locked(parent, names.items[i], &directory) == 0)
			remove_locked(parent, names.items[i], directory);
	}
}

static int claim_new_name(struct sandbox *sandbox)
{
	uint32_t random = 0;

	if (getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
		return last_error();
	text_replace(&sandbox->name, text_format("%08x", random));
	if (mkdirat(sandbox->parent.raw, sandbox->name, 0700) < 0)
		return last_error();
	return open_locked(sandbox->parent, sandbox->name, &sandbox->directory);
}

static int open_parent(const struct state *state, const char *name, struct host_fd *out)
{
	int err = directory_open(state->directory, name, out);

	if (err != -ENOENT)
		return err;
	if (mkdirat(state->directory.raw, name, 0700) < 0 && errno != EEXIST)
		return last_error();
	return directory_open(state->directory, name, out);
}

static int create(const struct state *state, bool transient, struct sandbox *sandbox)
{
	const char *parent = transient ? STATE_TRANSIENT : STATE_KEPT;
	int err = open_parent(state, parent, &sandbox->parent);

	if (err < 0)
		return err;
	if (transient)
		remove_leftovers(sandbox->parent);
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		err = claim_new_name(sandbox);
		if (err != -EEXIST && err != -EAGAIN && err != -ENOENT)
			break;
	}
	if (err == 0)
		sandbox->path = text_format("%s/%s/%s", state->path, parent, sandbox->name);
	return err;
}

int sandbox_create(const struct state *state, bool transient, struct sandbox *out,
		   struct problem *problem)
{
	struct sandbox sandbox = SANDBOX_NONE;
	int err = create(state, transient, &sandbox);

	if (err < 0) {
		sandbox_close(&sandbox);
		return problem_set(problem, err,
				   "cannot make a sandbox in '%s': %s; set CORDON_STATE_DIR to a "
				   "writable directory with free space",
				   state->path, strerror(-err));
	}
	*out = sandbox;
	return 0;
}

int sandbox_remove(const struct sandbox *sandbox)
{
	return remove_locked(sandbox->parent, sandbox->name, sandbox->directory);
}

void sandbox_close(struct sandbox *sandbox)
{
	host_fd_close(&sandbox->directory);
	host_fd_close(&sandbox->parent);
	text_replace(&sandbox->name, NULL);
	text_replace(&sandbox->path, NULL);
}
