/* The ptrace side of the supervisor. It runs in the main thread, which is the one that attached. */
#pragma once

#include <signal.h>

#include "supervisor/runtime/context.h"

enum {
	SYSCALL_STOP = SIGTRAP | 0x80
};

/* Traces init and all that descends from it. They are killed if the supervisor dies. */
int tracer_attach(struct sandbox *sandbox, struct vfs_context *context);

/* Runs until the command has ended and every guest is gone. Returns the command's wait status. */
int tracer_run(struct sandbox *sandbox, struct host_fd child_signals);

/* For an errand: handles some events, waiting up to `deadline`. False once every guest is gone. */
bool tracer_turn(struct sandbox *sandbox, int64_t deadline);
