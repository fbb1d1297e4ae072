/* Copies bytes between descriptors without ever blocking the launcher. */
#pragma once

#include <poll.h>

#include "base/fd.h"
#include "base/wire.h"
#include "cli/defuse.h"

/* A non-blocking description of the same pipe or terminal, where one can be had; else a duplicate.
 */
int stream_reopen(struct host_fd fd, int access, struct host_fd *out);

/* Bytes that wait for a descriptor to take them. Starts zeroed. */
struct backlog {
	struct wire_writer bytes;
	size_t sent;
};

bool backlog_is_empty(const struct backlog *backlog);

/* Writes as much as `fd` takes now. An error drops the rest. */
int backlog_send(struct backlog *backlog, struct host_fd fd);

/* Writes everything, or returns false where await_ready() does and on an error. */
bool backlog_flush(struct backlog *backlog, struct host_fd fd, uint64_t deadline);

void backlog_free(struct backlog *backlog);

/* How much a command may still print. Starts zeroed, with no limit. */
struct allowance {
	uint64_t limit;
	uint64_t used;
	bool exceeded;
};

/* Returns how many of these bytes may go. `allowance` may be NULL. */
size_t allowance_take(struct allowance *allowance, size_t size);

/* Owns both descriptors, and closes both when either ends. Nothing is read while bytes wait. */
struct relay {
	struct host_fd from;
	struct host_fd to;
	size_t chunk;		     /* the most to read at once */
	struct allowance *allowance; /* or NULL */
	bool defuses;
	struct defuser defuser;
	struct backlog backlog;
};

/* What must be ready before relay_advance() can do anything. */
struct pollfd relay_watch(const struct relay *relay);
void relay_advance(struct relay *relay);

/* Puts a line of cordon's own among what has been read. */
void relay_insert(struct relay *relay, const char *line);

/* Copies what `from` holds now. */
void relay_drain(struct relay *relay, uint64_t deadline);
void relay_close(struct relay *relay);
