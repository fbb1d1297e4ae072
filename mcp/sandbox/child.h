/* Runs one of cordon's own commands as a child, and captures what it prints. */
#pragma once

#include "mcp/sandbox/capture.h"
#include "mcp/sandbox/watches.h"

struct child {
	pid_t pid; /* 0 once it has ended */
	struct capture output;
	struct capture errors;
	int status; /* as a shell gives it */
};

#define CHILD_NONE ((struct child){.output = CAPTURE_NONE, .errors = CAPTURE_NONE})

/* `argv` begins with the program's name. */
int child_start(struct child *child, char *const *argv, struct wire_reader input);
void child_watch(const struct child *child, struct watches *watches);
void child_advance(struct child *child);

/* Kills it, if it still runs. The launcher then kills the command of a `cordon exec`. */
void child_free(struct child *child);
