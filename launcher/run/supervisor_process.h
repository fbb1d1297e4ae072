/* Starts the supervisor. */
#pragma once

#include "protocol/plan.h"

struct supervisor_link {
	pid_t pid;		/* a child of the caller, who reaps it */
	struct host_fd channel; /* readable when an event waits */
};

/*
 * Executes `program`, with an empty environment, as the supervisor of a new sandbox. It
 * dies, and every guest with it, when the calling thread does. The command starts with no signal
 * blocked, and ignores the signals that the caller ignores at this moment.
 */
int supervisor_spawn(const char *program, const struct sandbox_plan *given,
		     struct supervisor_link *out, enum setup_step *failed);
