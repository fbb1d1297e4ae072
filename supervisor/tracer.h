/* The ptrace side of the supervisor. It runs in the main thread, which is the one that attached. */
#pragma once

#include "supervisor/sandbox.h"

/* Traces init and all that descends from it. They are killed if the supervisor dies. */
int tracer_attach(struct sandbox *sandbox, struct vfs_context *context);

/* Runs until the command has ended and every guest is gone. Returns the command's wait status. */
int tracer_run(struct sandbox *sandbox, struct host_fd child_signals);
