/*
 * No program or library can be mapped from a file system that is mounted noexec. That is the
 * administrator's choice, so cordon explains it and does not get around it.
 */
#pragma once

#include <stdbool.h>

#define NOEXEC_STATE_REMEDY "set CORDON_STATE_DIR to a directory on another mount"

bool noexec_holds(const char *path);

/* A line for after a failure, which the caller frees, or NULL. `target` may be NULL. */
char *noexec_hint(const char *state, const char *target);
