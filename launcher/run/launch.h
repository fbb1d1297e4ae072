/* Starts a sandbox and what it needs beside it, and stays with it to its end. */
#pragma once

#include "launcher/run/control_server.h"
#include "launcher/run/host_moves.h"
#include "launcher/setup/setup.h"
#include "launcher/streams/streams.h"

struct launch {
	const struct policy *policy;
	char *const *command; /* may be empty, if the policy detaches */
	struct setup *setup;
	struct streams *streams;
	struct host_fd signals;
	struct outcome *outcome;
	struct control_server
		*control; /* it outlives the launch, so that `stop` hears the summary */
	struct trace_printer *printer; /* or NULL */
	struct host_fd starter;	       /* of a detached sandbox: who waits for its name */
	const struct session *session; /* or NULL */
	struct host_moves host_moves;
};

void launch_sandbox(struct launch *launch);
