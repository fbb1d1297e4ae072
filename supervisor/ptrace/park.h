/*
 * Calls that must wait, such as the opening of a FIFO. A task that waits for the supervisor's
 * answer is deaf to signals and to job control, so it is not left there. The tracer turns its call
 * into pause(2), and turns that back into the call when the wait is over or a signal comes. The
 * kernel then restarts it, or fails it with EINTR, by its usual rules. No thread of ours waits
 * meanwhile.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For a worker, which holds `serving` and leaves the answering to the tracer. */
void park_request(struct task *task);

/* The rest is for the tracer. Takes new requests, and wakes tasks. Returns a time-out for poll. */
int park_service(struct sandbox *sandbox);

/* With `serving` held. The second returns whether the signal fell into a wait, which it has ended.
 */
void park_on_trap(struct task *task, bool group_stop);
bool park_on_signal(struct task *task, struct registers *registers);
