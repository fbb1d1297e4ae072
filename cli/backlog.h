/* Writes to the operator's pipes and terminals without blocking. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"

/* The device behind `fd`, also when that is /dev/tty; or 0 if it is no terminal. */
unsigned tty_device(struct host_fd fd);

/*
 * Opens the same terminal again, non-blocking, for reading and writing, so that the flags which the
 * shell shares stay as they are. Where that is not permitted, duplicates `fd`.
 */
int tty_reopen(struct host_fd fd, struct host_fd *out);

/* A non-blocking description of the same pipe or terminal, where one can be had; else a duplicate.
 */
int stream_reopen(struct host_fd fd, int access, struct host_fd *out);

/* Writes what `fd` takes without waiting. Returns the count, or a negative errno. */
ssize_t stream_write_now(struct host_fd fd, const void *data, size_t size);

/* Bytes that wait for a descriptor to take them. Starts zeroed. */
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
