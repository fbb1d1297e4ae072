/* Passes a command's output on, without ever blocking the launcher. */
#pragma once

#include <poll.h>

#include "base/fd.h"
#include "base/wire.h"
#include "cli/backlog.h"
#include "cli/ci_escape.h"
#include "launcher/terminal/output_limit.h"
#include "launcher/terminal/sequence_filter.h"

/*
 * Copies a command's output from a pipe. It owns both descriptors, and closes both when either
 * ends. Nothing is read while bytes wait.
 */
struct output_relay {
	struct host_fd from;
	struct host_fd to;
	struct output_limit *output_limit; /* or NULL */
	bool filters;			   /* `to` is a terminal */
	struct sequence_filter filter;
	bool escapes_for_ci;
	struct ci_escaper escaper;
	struct backlog backlog;
};

enum {
	RELAY_WATCHES = 2
};

/* Call output_relay_advance() when one of the watches is ready. */
void output_relay_watch(const struct output_relay *relay, struct pollfd watches[RELAY_WATCHES]);
void output_relay_advance(struct output_relay *relay, const struct pollfd watches[RELAY_WATCHES]);

/* Copies what waits, as far as that takes no waiting. */
void output_relay_catch_up(struct output_relay *relay);

/* Copies what `from` holds now. What cannot be written by the deadline is abandoned. */
void output_relay_drain(struct output_relay *relay, uint64_t deadline);
void output_relay_close(struct output_relay *relay);
