/*
 * Keeps a guest that makes call after call on one core with the supervisor. Handing over a
 * descriptor and every ptrace stop would otherwise wake an idle core twice, which in a virtual
 * machine costs more than all the rest.
 *
 * A huddle lasts a moment, so that the scheduler can move it. Its members are one task and a line
 * of descendants; any sign that two could run at once ends it. Guests never see their narrowed
 * affinity.
 */
#pragma once

#include "supervisor/guest/task.h"

/* Leaves `sandbox.huddle` NULL where there is one core, or no memory. Then the rest do nothing. */
void huddle_create(struct sandbox *sandbox);

/* By a worker, before it serves the call. */
void huddle_note_call(struct task *task);
/* While serving a call that makes a task. */
void huddle_before_clone(struct task *parent);
/* Before an affinity is read: there is no huddle for a while. Before one is set: never again. */
void huddle_suspend(struct sandbox *sandbox, bool for_good);

/* These are the tracer's. The last returns when it is next due, or -1. */
void huddle_after_clone(struct task *parent, pid_t child);
/* A thread has taken over this id by an exec. */
void huddle_after_takeover(struct sandbox *sandbox, pid_t pid);
int huddle_service(struct sandbox *sandbox);
