/* Reads the supervisor's requests, and leads each to the file that answers it. */
#pragma once

#include "protocol/emulator.h"

/* Returns the answer's `value`, unless it has bytes. `data` is aligned as malloc(3) aligns. */
int64_t emulator_answer(struct host_fd channel, struct emulator_frame request, const void *data,
			struct wire_writer *out);
/* Returns false once the supervisor has gone. */
bool emulator_answer_next(struct host_fd channel);
