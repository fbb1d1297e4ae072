/*
 * What the command of `run --detach` has printed, and how it has ended, in its sandbox's directory.
 * The launcher writes, and `cordon logs` reads meanwhile. docs/scratch-format.md has the layout.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/fd.h"

enum {
	OUTPUT_LOG_KEPT = 8 << 20,   /* the latest bytes */
	OUTPUT_LOG_CHUNK = 64 << 10, /* the most that one call appends or reads */
};

struct output_log {
	struct host_fd file;
	uint64_t position; /* in all that the command has printed */
};

void output_log_remove(struct host_fd sandbox);
int output_log_create(struct host_fd sandbox, struct output_log *out);
int output_log_append(struct output_log *log, const void *bytes, size_t size);
int output_log_write_status(struct host_fd sandbox, const json_t *status);

int output_log_open(struct host_fd sandbox, struct output_log *out);
/* How many bytes the command has printed so far. */
uint64_t output_log_total(const struct output_log *log);
/*
 * Returns the count, 0 at the end, or -EAGAIN if the writer has overtaken it. It adds to `*skipped`
 * the bytes that are no longer kept.
 */
ssize_t output_log_read(struct output_log *log, uint8_t bytes[OUTPUT_LOG_CHUNK], uint64_t *skipped);
/* NULL if there is none. */
json_t *output_log_read_status(struct host_fd sandbox);
