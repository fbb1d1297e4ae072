/* The launcher's loop while a sandbox runs: events, signals, the time-out and the relays. */
#pragma once

#include "cli/outcome.h"
#include "cli/streams.h"
#include "policy/net_rules.h"

/*
 * Starts the sandbox, and returns when it and its supervisor are gone and all output is out.
 * `signals` comes from signals_catch(). `timeout` is in milliseconds, or 0. The plan's
 * `uplink` is filled in here.
 */
void attend_sandbox(const struct sandbox_plan *plan, const struct net_settings *settings,
		    struct streams *streams, struct host_fd signals, uint64_t timeout,
		    struct outcome *outcome);
