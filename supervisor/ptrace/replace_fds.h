/*
 * Descriptor replacement. When a file of the host is first written, it is copied up, and the
 * descriptors that guests have of the host's file become stale; vfs/api/stale_fds.h has two more
 * causes. Each is replaced by a new one, at the same position and shared among the same processes.
 * Every process that has one is suspended meanwhile, so that no number changes its meaning.
 */
#pragma once

#include "supervisor/ptrace/request.h"

/* The first step. A call that got VFS_STALE_FDS is made again afterwards. */
request_step replace_fds_begin;
