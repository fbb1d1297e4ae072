/* Runs cordon itself, and keeps a bounded part of what it prints. */
#pragma once

#include "base/fd.h"
#include "base/wire.h"
#include "mcp/inbox.h"

enum {
	CAPTURE_BYTES = 32 << 10 /* of the start, and as much of the end */
};

struct capture {
	struct wire_writer start;
	struct wire_writer end;
	uint64_t size;
};

/* Starts zeroed, but for `inbox`. */
struct child {
	struct inbox *inbox;
	struct capture output;
	struct capture errors;
	int status; /* as a shell gives it */
};

#define scoped_child __attribute__((cleanup(child_free))) struct child

/* `words` follow the program's name. It is killed after `patience` milliseconds, or when the client
 * cancels the call. */
int child_run(struct child *child, char *const *words, struct wire_reader input, uint64_t patience);
void child_free(struct child *child);

/* As valid UTF-8, with a note where the middle is missing. The caller frees it. */
char *capture_text(const struct capture *capture);
