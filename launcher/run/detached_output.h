/* Keeps the output and the status of the command of `run --detach`, for `cordon logs`. */
#pragma once

#include "state/output_log.h"

struct detached_output {
	struct host_fd pipe;	/* none once nobody can write to it */
	struct host_fd sandbox; /* borrowed */
	struct output_log log;
	json_t *step; /* its fields, as in the report */
	bool is_for_ci;
	int error; /* of storing; what comes after that is dropped */
};

#define DETACHED_OUTPUT_NONE \
	((struct detached_output){.pipe = HOST_FD_NONE, .log.file = HOST_FD_NONE})

/* `guest` gets the end that the command writes to. */
int detached_output_open(struct detached_output *output, struct host_fd sandbox, bool is_for_ci,
			 struct host_fd *guest);

/* Call it when `pipe` is readable. Returns false at its end; then call detached_output_close(). */
bool detached_output_advance(struct detached_output *output);

/* Stores all that waits in the pipe, and then `step`, which it keeps a reference to. */
void detached_output_note_step(struct detached_output *output, json_t *step);

void detached_output_close(struct detached_output *output);
void detached_output_free(struct detached_output *output);
