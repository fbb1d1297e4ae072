/*
 * Calls that change a file, made by the monitor for the confined process. A filter cannot read a
 * path, and Landlock may be missing, and never covers a file's times. So the filter traps these
 * calls, and the handler sends the monitor a descriptor of each directory and one name in it. The
 * monitor makes the call only if those directories are ones that the process may write.
 */
#pragma once

#include "base/seqpacket.h"
#include "review/confinement.h"

/* The start of such a request. */
#define RELAYED_CALL UINT32_MAX

/* In the confined process. `channel` is borrowed for good. */
void relayed_calls_begin(struct host_fd channel);

/* In the monitor. Returns the call's result, and for an open the descriptor in `opened`. */
int relayed_calls_serve(const struct confinement *confinement, const void *request, size_t size,
			const struct passed_fds *fds, struct passed_fds *opened);
