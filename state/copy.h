/* A copy of a sandbox that shares no file with it, so that either can change or go. */
#pragma once

#include "state/sandbox.h"

/* Both are locked, neither is running, and `to` is new. The copy's info is not read. */
int sandbox_copy(const struct sandbox *from, const struct sandbox *to);
