/* A run, for the commands that take `run`'s options. */
#pragma once

#include "base/fd.h"
#include "policy/policy.h"

struct run_request {
	struct policy *policy;
	char **command;
	const struct problem *problem; /* with the options, to be reported like any other */
	struct trace_printer *printer; /* or NULL */
	struct host_fd starter;	       /* as detach_begin() gave it, or none */
	const struct session *session; /* or NULL */
};

/* Returns the exit status. */
int run_requested(const struct run_request *request);
