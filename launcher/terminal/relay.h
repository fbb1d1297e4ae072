/* Copies bytes between descriptors without ever blocking the launcher. */
#pragma once

#include <poll.h>

#include "base/fd.h"
#include "base/wire.h"
#include "cli/defuse.h"
#include "launcher/terminal/sequences.h"

/* A non-blocking description of the same pipe or terminal, where one can be had; else a duplicate.
 */
int stream_reopen(struct host_fd fd, int access, struct host_fd *out);

/* Bytes that wait for a descriptor to take them. Starts zeroed. */
struct backlog {
	struct wire_writer bytes;
	size_t sent;
	int error; /* the first that lost any of them, as a negative errno */
};

bool backlog_is_empty(const struct backlog *backlog);

/* Writes as much as `fd` takes now. An error drops the rest. */
int backlog_send(struct backlog *backlog, struct host_fd fd);

/* Writes everything, or returns false where await_ready() does and on an error. */
bool backlog_flush(struct backlog *backlog, struct host_fd fd, uint64_t deadline);

/* Gives up on the bytes that still wait, as an error of ETIMEDOUT. */
void backlog_abandon(struct backlog *backlog);

void backlog_free(struct backlog *backlog);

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

/* Puts a line of cordon's own among what has been read. */
void relay_insert(struct relay *relay, const char *line);

/* Copies what `from` holds now. What cannot be written by the deadline is abandoned. */
void relay_drain(struct relay *relay, uint64_t deadline);
void relay_close(struct relay *relay);
