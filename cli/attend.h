/* The launcher's loop while a sandbox runs: events, signals, the time-out and the relays. */
#pragma once

#include "cli/outcome.h"
#include "cli/setup.h"
#include "cli/streams.h"

/*
 * Starts the sandbox, and returns when it and its supervisor are gone and all output is out.
 * `signals` comes from signals_catch().
 */
void attend_sandbox(const struct policy *policy, struct setup *setup, char *const *command,
		    struct streams *streams, struct host_fd signals, struct outcome *outcome);
