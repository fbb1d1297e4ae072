/*
 * The ptrace side of the supervisor: what it does when a guest forks, execs, stops or ends. Only
 * the main thread may call these functions, because it is the one that attached.
 */
#pragma once

#include "supervisor/runtime/context.h"

/* Traces init and all that descends from it. They are killed if the supervisor dies. */
int tracer_attach(struct vfs_context *context);

/* Returns 1 after an event, 0 if there is none now, and -ECHILD once every task is gone. */
int tracer_handle_event(void);

/* Kills every guest. */
void tracer_end_sandbox(void);
/* Ends the sandbox as soon as init is alone in it. */
void tracer_wind_down(void);

/* The wait status of the sandbox's own command. Until that has ended, it reads as killed. */
int tracer_command_status(void);
