/*
 * Changes of a task's credentials, in a sandbox whose commands start as root. cordon-emulator knows
 * Linux's rules for them, and the supervisor stores what it answers. No wall depends on the result.
 *
 * With --root, getuid(2) and its like are served. Otherwise they reach the kernel for as long as
 * its answer is right: before a process first changes an id, it adds a filter that sends them to
 * the tracer.
 */
#pragma once

#include "arch/registers.h"
#include "protocol/emulator.h"
#include "protocol/loader.h"
#include "supervisor/guest/task.h"

void credentials_inherit(struct task *task, const struct task *from);
long credentials_change(struct task *task, long number, struct emulated_call call);
/* For a task that has just been given its program. */
int credentials_after_exec(struct task *task, struct loader_ids *out);

/* Sends the caller to add the filter and make its call again, unless it needs none. Returns whether
 * the handler is to return CALL_DEFERRED. */
bool credentials_add_filter(struct task *task);
/* For the tracer. Returns false unless it is a call that the filter sends. */
bool credentials_on_call(struct task *task, struct registers *registers);
