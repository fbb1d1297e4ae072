/* Reading a small file of cordon's own, and replacing it in one step. */
#pragma once

#include "base/fd.h"

/* As host_fd_read_all(). It follows no link at `name`, and waits for no FIFO. */
ssize_t file_read(struct host_fd directory, const char *name, size_t limit, char **out);

/*
 * Makes `name` hold these bytes, by way of NAME.new, unless it holds them already. If `durable`, a
 * power cut leaves the old content or the new one; otherwise it can leave an empty file.
 */
int file_replace(struct host_fd directory, const char *name, const void *data, size_t size,
		 bool durable);
