/*
 * Descriptor replacement. When a file of the host is first written or locked, it is copied up, and
 * the descriptors that guests have of the host's file become stale. Each is replaced by one of the
 * copy, at the same position and shared among the same processes. Every process that has one is
 * suspended meanwhile, so that no number changes its meaning.
 */
#pragma once

#include "supervisor/guest/task.h"

/* For a call that got VFS_STALE_FDS. The call is made again afterwards. */
long replace_fds_request(struct task *task);

/* Serves REPLACE_FD_REQUEST, the call that the tracer injects so that a descriptor can be given. */
long replace_fds_serve(struct task *task);
