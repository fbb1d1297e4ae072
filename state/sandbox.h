/*
 * A sandbox's directory in the state directory.
 *
 * Whoever may change it holds flock(2) on it. A run shares that lock with its supervisor, so the
 * lock outlasts every guest. The launcher alone also holds a record lock, the running mark, which
 * others can see without taking anything: with it the sandbox is running, and without it the holder
 * of the lock is another command, or a supervisor that is dying, and is worth waiting for.
 */
#pragma once

#include "state/info.h"
#include "state/state.h"
#include <stdint.h>

/* What keeps a running sandbox paused; see protocol/pause.h. */
struct sandbox_pause {
	struct host_fd launcher;
	struct host_fd socket;
	struct host_fd lock;
	uint64_t first_id; /* 0 unless it is paused */
};

struct sandbox {
	struct host_fd parent;
	struct host_fd directory;
	struct host_fd running_mark;
	struct sandbox_pause pause;
	char *name;
	char *path;
	struct info info;
	bool transient; /* of a --rm run */
	bool running;	/* under another cordon, when it was last looked at */
};

#define SANDBOX_NONE       \
	((struct sandbox){ \
		.parent = HOST_FD_NONE, .directory = HOST_FD_NONE, .running_mark = HOST_FD_NONE})
#define scoped_sandbox __attribute__((cleanup(sandbox_close))) struct sandbox

static inline bool sandbox_is_paused(const struct sandbox *sandbox)
{
	return sandbox->pause.first_id != 0;
}

/* Does not read the info. The caller closes `out` after a failure too. */
int sandbox_open(const struct state *state, bool transient, const char *name, struct sandbox *out);
/* Makes an empty one, locked; under a generated name if `name` is NULL. `out` is as above. */
int sandbox_create(const struct state *state, bool transient, const char *name,
		   struct sandbox *out);

/*
 * Returns -EBUSY if it is running, -EAGAIN if another command holds it (with `wait`, for long), and
 * -ENOENT if it went before the lock was ours.
 */
int sandbox_lock(struct sandbox *sandbox, bool wait);
void sandbox_unlock(struct sandbox *sandbox);

/* Shows the locked sandbox as running, until it is closed. */
int sandbox_mark_running(struct sandbox *sandbox);

/*
 * Whether nothing was ever stored in it, as when cordon was killed before the command started, or
 * the power failed before the sandbox had reached the disk.
 */
bool sandbox_is_unused(const struct sandbox *sandbox);

/* When it was last run or changed. */
time_t sandbox_last_used(const struct sandbox *sandbox);

/* Marks the locked sandbox as just used, and makes it a kept one if it was transient. */
int sandbox_keep(struct sandbox *sandbox);

/* Needs the lock. If this is interrupted, what remains is a leftover among the transient ones. */
int sandbox_remove(struct sandbox *sandbox);
void sandbox_close(struct sandbox *sandbox);
