/* Starts a part of cordon that must hold nothing of the operator's. */
#pragma once

#include "base/fd.h"

/*
 * Executes `path` with `name` as its only argument, an empty environment, every signal blocked, and
 * `descriptors` as 0, 1, 2 and so on, and no others. In a session of its own, it gets none of the
 * terminal's signals. A descriptor that is none leaves its number free.
 */
int spawn_afresh(const char *path, const char *name, const struct host_fd descriptors[], int count,
		 pid_t *pid);
