#include "state/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/directory.h"
#include "base/path.h"
#include "base/scoped.h"
#include "layer/end_note.h"
#include "layer/recovery.h"
#include "state/frozen_store.h"

enum {
	MOST_ATTEMPTS = 100,
	PATIENCE_MS = 10000,
	RETRY_MS = 5,
};

static const char *parent_name(bool transient)
{
	return transient ? STATE_TRANSIENT : STATE_KEPT;
}

int sandbox_open(const struct state *state, bool transient, const char *name, struct sandbox *out)
{
	sandbox_close(out);
	out->transient = transient;
	out->name = text_copy(name);
	out->path = text_format("%s/%s/%s", state->path, parent_name(transient), name);

	int err = directory_open(state->directory, parent_name(transient), &out->parent);

	if (err == 0)
		err = directory_open(out->parent, name, &out->directory);
	out->running = err == 0 && directory_is_in_use(out->directory);
	return err;
}

static int try_lock(struct sandbox *sandbox)
{
	struct stat held;
	struct stat named;
	int err = (int)checked(flock(sandbox->directory.raw, LOCK_EX | LOCK_NB));

	sandbox->running = err == -EAGAIN && directory_is_in_use(sandbox->directory);
	if (err < 0)
		return sandbox->running ? -EBUSY : err;
	if (fstat(sandbox->directory.raw, &held) < 0 ||
	    fstatat(sandbox->parent.raw, sandbox->name, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return last_error();
	return held.st_ino == named.st_ino ? 0 : -ENOENT;
}

int sandbox_lock(struct sandbox *sandbox, bool wait)
{
	const uint64_t deadline = clock_now() + (wait ? PATIENCE_MS : 0);
	int err;

	while ((err = try_lock(sandbox)) == -EAGAIN && clock_now() < deadline)
		poll(NULL, 0, RETRY_MS);
	return err;
}

void sandbox_unlock(struct sandbox *sandbox)
{
	flock(sandbox->directory.raw, LOCK_UN);
}

int sandbox_mark_running(struct sandbox *sandbox)
{
	int err = directory_open(sandbox->directory, ".", &sandbox->running_mark);

	return err < 0 ? err : directory_mark_in_use(sandbox->running_mark);
}

static char *generate_name(void)
{
	uint32_t random = 0;

	/* If this fails, every attempt after the first finds the name taken. */
	(void)!getrandom(&random, sizeof(random), GRND_INSECURE);
	return text_format("%08x", random);
}

static int create_in(const struct state *state, struct host_fd parent, bool transient,
		     const char *name, struct sandbox *out)
{
	if (mkdirat(parent.raw, name, 0700) < 0)
		return last_error();

	int err = sandbox_open(state, transient, name, out);

	return err < 0 ? err : sandbox_lock(out, true);
}

/* Until it is locked, another command may take the new directory for a leftover and remove it. */
int sandbox_create(const struct state *state, bool transient, const char *name, struct sandbox *out)
{
	scoped_fd parent = HOST_FD_NONE;
	int err = directory_make(state->directory, parent_name(transient), &parent);

	if (err < 0)
		return err;
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		scoped_free char *chosen = name ? text_copy(name) : generate_name();

		err = create_in(state, parent, transient, chosen, out);
		if (err != -ENOENT && (name || err != -EEXIST))
			break;
	}
	return err;
}

bool sandbox_is_unused(const struct sandbox *sandbox)
{
	scoped_list names = {0};

	if (recovery_was_never_stored(sandbox->directory))
		return true;
	if (directory_list(sandbox->directory, &names) < 0)
		return false;
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		struct stat status;

		if (text_starts(name, "info"))
			continue;
		if (fstatat(sandbox->directory.raw, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			return false;
		if (S_ISDIR(status.st_mode) ? !directory_is_empty(sandbox->directory, name)
					    : status.st_size > 0)
			return false;
	}
	return true;
}

time_t sandbox_last_used(const struct sandbox *sandbox)
{
	static const char *const files[] = {"info", "journal"};
	time_t latest = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		struct stat status;

		if (fstatat(sandbox->directory.raw, files[i], &status, 0) == 0)
			latest = MAX(latest, status.st_mtime);
	}
	return latest;
}

static int move(struct sandbox *sandbox, bool transient, const char *name)
{
	scoped_free char *beside = text_format("../%s", parent_name(transient));
	scoped_fd parent = HOST_FD_NONE;
	int err = directory_make(sandbox->parent, beside, &parent);

	if (err < 0)
		return err;
	if (renameat(sandbox->parent.raw, sandbox->name, parent.raw, name) < 0)
		return last_error();
	host_fd_close(&sandbox->parent);
	sandbox->parent = host_fd_move(&parent);
	sandbox->transient = transient;
	return 0;
}

int sandbox_keep(struct sandbox *sandbox)
{
	utimensat(sandbox->directory.raw, "info", NULL, 0);
	end_note_write(sandbox->directory);
	if (!sandbox->transient)
		return 0;

	scoped_free char *parent = path_parent(sandbox->path);
	scoped_free char *state = path_parent(parent);
	int err = move(sandbox, false, sandbox->name);

	if (err < 0)
		return err;
	text_replace(&sandbox->path, text_format("%s/" STATE_KEPT "/%s", state, sandbox->name));
	/* Back among the transient ones after a power cut, it would be removed as a leftover. */
	return (int)checked(fsync(sandbox->parent.raw));
}

int sandbox_remove(struct sandbox *sandbox)
{
	scoped_free char *spare = generate_name();
	/* On a full disk moving may fail, and removing must work then most of all. */
	bool moved = !sandbox->transient && move(sandbox, true, spare) == 0;

	host_fd_close(&sandbox->running_mark);

	scoped_fd state = HOST_FD_NONE;
	const int err = directory_remove(sandbox->parent, moved ? spare : sandbox->name);

	if (directory_open(sandbox->parent, "..", &state) == 0)
		frozen_sweep(state);
	return err;
}

void sandbox_close(struct sandbox *sandbox)
{
	if (sandbox_is_paused(sandbox)) {
		host_fd_close(&sandbox->pause.socket);
		host_fd_close(&sandbox->pause.lock);
		host_fd_close(&sandbox->pause.launcher);
	}
	host_fd_close(&sandbox->running_mark);
	host_fd_close(&sandbox->directory);
	host_fd_close(&sandbox->parent);
	free(sandbox->name);
	free(sandbox->path);
	info_free(&sandbox->info);
	*sandbox = SANDBOX_NONE;
}
