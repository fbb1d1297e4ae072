/*
 * The ptrace side of the supervisor: one loop, which is entered once and never waits for any one
 * guest. It runs in the main thread, which is the one that attached.
 */
#pragma once

#include "supervisor/runtime/context.h"

/* Traces init and all that descends from it. They are killed if the supervisor dies. */
int tracer_attach(struct vfs_context *context);

/* Runs until the command has ended and every guest is gone. Returns the command's wait status. */
int tracer_run(const struct sandbox_plan *plan, struct host_fd child_signals);
