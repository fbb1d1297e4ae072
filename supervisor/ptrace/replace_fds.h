/*
 * When a file of the host is first written or locked, guests may still have the host's own open.
 * Their descriptors are replaced by ones of the copy, at the same position and shared among the
 * same processes. Each such process is stopped meanwhile, so that no number changes its meaning.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For a handler that got VFS_FOLLOW. The call is made again afterwards. */
long follow_request(struct task *task);

long follow_serve(struct task *task);
