/*
 * HEAD, the refs and the index make sense only together: an index of yesterday's under today's HEAD
 * would undo today's commits. So before a guest first changes any of them, the layer takes a
 * snapshot of them all. The files are copied up, each with its base, and the git directory is
 * marked. In a marked directory, the host's names of this kind are hidden.
 */
#pragma once

#include <stdbool.h>

/* Whether this name at the top of a git directory is of that kind, or is the lock of one that is.
 */
bool git_is_state_name(const char *name);

/* A lock is hidden, but not copied. */
bool git_is_lock_name(const char *name);
