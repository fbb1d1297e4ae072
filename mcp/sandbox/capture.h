/* Keeps a bounded part of what comes through a pipe. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"

enum {
	CAPTURE_BYTES = 32 << 10 /* of the start, and as much of the end */
};

struct capture {
	struct host_fd pipe; /* none once it has ended */
	struct wire_writer start;
	struct wire_writer end;
	uint64_t size;	/* of what has come and not been taken */
	uint64_t total; /* of all that has come */
};

#define CAPTURE_NONE ((struct capture){.pipe = HOST_FD_NONE})

/* Makes the pipe, and gives the end to write to. */
int capture_open(struct capture *capture, struct host_fd *writer);
/* Takes in what the pipe holds, without waiting. */
void capture_read(struct capture *capture);
void capture_add(struct capture *capture, const void *bytes, size_t size);

/* Appends the bytes, with a note where the middle is missing. */
void capture_bytes(const struct capture *capture, struct wire_writer *out);
bool capture_contains(const struct capture *capture, const char *text);

/*
 * Empties it, and returns its bytes as escaped, valid UTF-8, which the caller frees. A character
 * that has not come whole stays for the next time.
 */
char *capture_take(struct capture *capture);

void capture_free(struct capture *capture);
