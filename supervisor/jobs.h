/*
 * The commands that init starts: the sandbox's own, which is job 0, and those of `cordon exec`. For
 * the tracer alone.
 */
#pragma once

#include "protocol/supervisor.h"
#include "supervisor/guest/task.h"

/* Whether orders can be carried out: the sandbox's own command, if it has one, has been forked. */
bool jobs_are_ready(void);

/* Takes no descriptor. `timeout` is in milliseconds, or 0. */
void jobs_start(uint32_t id, int timeout, const struct passed_fds *fds);
void jobs_hear_init(void);

/* Sends an event whose tail lists the guests' processes. */
void jobs_tell_processes(struct supervisor_event *event);

void jobs_signal(struct supervisor_order order);

/* For a parent that runs no program yet. */
void jobs_on_fork(struct task *parent, pid_t child);
/* For the first exec of such a child. */
void jobs_on_start(struct task *task);
void jobs_on_stop(struct task *task, int signal);
/* Returns the wait status if the process was the sandbox's own command, else -1. */
int jobs_on_end(struct task *task, int status);
/* At the end: whether the sandbox's own command, or else the sandbox, met its time-out. */
bool jobs_have_timed_out(void);
