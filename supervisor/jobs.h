/*
 * The commands that init starts: the sandbox's own, which is job 0, and those of `cordon exec`. For
 * the tracer alone.
 */
#pragma once

#include "supervisor/guest/task.h"

/* Takes no descriptor. */
void jobs_start(struct sandbox *sandbox, uint32_t id, const struct parcel_fds *fds);
/* Call it when the gate is readable: init could not start one. */
void jobs_hear_init(struct sandbox *sandbox);

/* Sends an event whose tail lists the guests' processes. */
void jobs_tell_processes(struct sandbox *sandbox, struct supervisor_event *event);

void jobs_signal(struct sandbox *sandbox, struct supervisor_order order);

/* The first is for a parent that runs no program yet, and the second for that first exec. */
void jobs_on_fork(struct task *parent, pid_t child);
void jobs_on_start(struct task *task);
void jobs_on_stop(struct task *task, int signal);
/* Returns the wait status if the process was the sandbox's own command, else -1. */
int jobs_on_end(struct task *task, int status);
