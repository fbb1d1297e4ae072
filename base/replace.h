/* Replacing a small file of cordon's own in one step. */
#pragma once

#include "base/fd.h"

/*
 * Makes `name` hold these bytes, by way of NAME.new, unless it holds them already. If `durable`, a
 * power cut leaves the old content or the new one; otherwise it can leave an empty file.
 */
int file_replace(struct host_fd directory, const char *name, const void *data, size_t size,
		 bool durable);
