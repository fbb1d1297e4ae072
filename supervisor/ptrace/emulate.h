/* Sends a guest into the loader, to make up its call from others; see loader/emulation.h. */
#pragma once

#include "supervisor/guest/task.h"

/* For a worker, at the start of every call. */
void emulate_note_call(struct task *task, const uint64_t arguments[6]);

/*
 * For a handler. Returns CALL_DEFERRED, or `otherwise` if the call comes from an emulation, or the
 * guest has a seccomp filter of its own, which might kill it for the other calls.
 */
long emulate(struct task *task, long otherwise);
