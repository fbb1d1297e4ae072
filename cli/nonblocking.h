/*
 * Writes to the operator's pipes and terminals without blocking, and without changing their flags.
 */
#pragma once

#include "base/fd.h"

/* The device behind `fd`, also when that is /dev/tty; or 0 if it is no terminal. */
unsigned tty_device(struct host_fd fd);

/*
 * Opens the same terminal again, non-blocking, for reading and writing, so that the flags which the
 * shell shares stay as they are. Where that is not permitted, duplicates `fd`.
 */
int tty_reopen(struct host_fd fd, struct host_fd *out);

/*
 * A non-blocking description of the same pipe or terminal, where one can be had; else a duplicate.
 */
int stream_reopen(struct host_fd fd, int access, struct host_fd *out);

/* Writes what `fd` takes without waiting. Returns the count, or a negative errno. */
ssize_t stream_write_now(struct host_fd fd, const void *data, size_t size);
