/*
 * The walls around the process that parses what guests wrote. With them, one that has been taken
 * over cannot reach the network or another process, start a program, or change a mode, an owner or
 * an attribute. Only Landlock keeps it from writing elsewhere, and nothing keeps it from reading.
 */
#pragma once

#include "base/fd.h"

/* The directories in which it may write. Either may be none. */
struct confinement {
	struct host_fd workspace;
	struct host_fd data; /* of the sandbox; with this, it may also set files' times */
};

/* For a process with one thread. */
int confinement_enter(const struct confinement *confinement);
