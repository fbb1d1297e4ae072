/* Output that waits until a descriptor has room for it. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"

/* Starts zeroed. */
struct backlog {
	struct wire_writer bytes;
	size_t sent;
	int error; /* the first that lost any of them, as a negative errno */
};

bool backlog_is_empty(const struct backlog *backlog);

/* Keeps `err` unless there was an earlier one. */
void backlog_note_error(struct backlog *backlog, int err);

/* Writes as much as `fd` takes now. An error drops the rest. */
int backlog_send(struct backlog *backlog, struct host_fd fd);

/* Writes everything, or returns false where poll_until() does and on an error. */
bool backlog_flush(struct backlog *backlog, struct host_fd fd, uint64_t deadline);

/* Gives up on the bytes that still wait, as an error of ETIMEDOUT. */
void backlog_abandon(struct backlog *backlog);

void backlog_free(struct backlog *backlog);
