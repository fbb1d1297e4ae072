/* Copies bytes between descriptors without ever blocking the launcher. */
#pragma once

#include <poll.h>

#include "base/fd.h"
#include "base/wire.h"
#include "cli/backlog.h"
#include "cli/ci_escape.h"
#include "launcher/terminal/sequence_filter.h"

/* How much a command may still print. Starts zeroed, with no limit. */
struct allowance {
	uint64_t limit;
	uint64_t used;
	bool exceeded;
};

/* Returns how many of these bytes may go. `allowance` may be NULL. */
size_t allowance_take(struct allowance *allowance, size_t size);

/*
 * Copies a command's output from a pipe. It owns both descriptors, and closes both when either
 * ends. Nothing is read while bytes wait.
 */
struct relay {
	struct host_fd from;
	struct host_fd to;
	struct allowance *allowance; /* or NULL */
	bool filters;		     /* `to` is a terminal */
	struct sequence_filter filter;
	bool defuses;
	struct defuser defuser;
	struct backlog backlog;
};

enum {
	RELAY_WATCHES = 2
};

/* Call relay_advance() when one of the watches is ready. */
void relay_watch(const struct relay *relay, struct pollfd watches[RELAY_WATCHES]);
void relay_advance(struct relay *relay, const struct pollfd watches[RELAY_WATCHES]);

/* Copies what waits, as far as that takes no waiting. */
void relay_catch_up(struct relay *relay);

/* Copies what `from` holds now. What cannot be written by the deadline is abandoned. */
void relay_drain(struct relay *relay, uint64_t deadline);
void relay_close(struct relay *relay);
