/*
 * A sandbox's directory in the state directory. It is in use for as long as it is locked with
 * flock(2). The supervisor shares the lock, so the lock outlasts every guest.
 */
#pragma once

#include "cli/state.h"

struct sandbox {
	struct host_fd parent;
	struct host_fd directory; /* locked */
	char *name;
	char *path;
};

#define SANDBOX_NONE ((struct sandbox){.parent = HOST_FD_NONE, .directory = HOST_FD_NONE})
#define scoped_sandbox __attribute__((cleanup(sandbox_close))) struct sandbox

/* Makes an empty one. Making a transient one also removes those that killed runs left behind. */
int sandbox_create(const struct state *state, bool transient, struct sandbox *out,
		   struct problem *problem);

int sandbox_remove(const struct sandbox *sandbox);
void sandbox_close(struct sandbox *sandbox);
