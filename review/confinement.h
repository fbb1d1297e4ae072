/*
 * The walls around the process that parses what guests wrote. One that has been taken over cannot
 * reach the network or another process, start a program, or change anything outside its own
 * directories. It can read whatever the operator can.
 */
#pragma once

#include "base/fd.h"

/* The directories in which it may write. Either may be none. */
struct confinement {
	struct host_fd workspace;
	struct host_fd data; /* of the sandbox */
};

/*
 * For a process with one thread. `monitor` is the channel of relayed_calls.h; without one, nothing
 * can be written.
 */
int confinement_enter(const struct confinement *confinement, struct host_fd monitor);
