/* The thread that tells the supervisor which files are withheld, as in protocol/verdicts.h. */
#pragma once

#include "policy/layout/layout.h"

struct verdict_thread;

/* Takes `channel`, and answers there. The layout must not change until verdict_thread_stop(). */
int verdict_thread_start(const struct layout *layout, struct host_fd *channel,
			 struct verdict_thread **out);

/* Does nothing if `*owner` is NULL. */
void verdict_thread_stop(struct verdict_thread **owner);
