/*
 * --core-dir: a thread that answers the crashes of protocol/crash.h. It makes each file, so that
 * cordon-core, which reads the guest's memory, needs no right to any path.
 */
#pragma once

#include "base/fd.h"
#include "base/problem.h"

/* `state` is the state directory. `channel` gets the supervisor's end. */
int core_files_start(const char *directory, const char *state, struct host_fd *channel,
		     struct problem *problem);

/* Prints the lines of the crashes that have been answered since the last call. */
void core_files_tell(void);

/* Call it once the guests are gone. It does nothing unless the thread was started. */
void core_files_stop(void);
