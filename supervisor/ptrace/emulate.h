/* Sends a guest into the loader, to make up its call from others; see loader/emulation.h. */
#pragma once

#include "arch/registers.h"
#include "supervisor/guest/task.h"

/* For a worker, at the start of every call. */
void emulate_note_call(struct task *task, const uint64_t arguments[6]);
/* A guest can forge this. */
bool emulate_is_loaders_call(const struct task *task);

/*
 * For a handler. Returns CALL_DEFERRED, or `otherwise` if the call comes from an emulation, or the
 * guest has a seccomp filter of its own, which might kill it for the other calls.
 */
long emulate(struct task *task, long otherwise);

/*
 * For the tracer, at the seccomp stop of a call that must not run. A guest's own filter does not
 * stop this, since the call would otherwise fail for sure. Returns false if there is no loader yet.
 */
bool emulate_at_stop(struct task *task, struct registers *registers);

/*
 * For the tracer, after a call that has moved some bytes, and may have been woken before it had
 * moved them all. Returns whether it has changed the registers, so that the loader moves the rest.
 */
bool emulate_rest(struct task *task, struct registers *registers);
