/*
 * What guests inherit through the supervisor: their cores, and their limit on processes. The
 * launcher takes these on while it starts the supervisor, which keeps the lower limit, and its own
 * raised OOM score, only until it has forked init.
 */
#pragma once

#include <sys/resource.h>

#include "protocol/plan.h"

/* What the launcher had before. */
struct bequest {
	cpu_set_t cores;
	struct rlimit processes;
};

/* Undo it with bequest_take_back(), even if it fails. */
int bequest_assume(const struct sandbox_plan *plan, struct bequest *out);
void bequest_take_back(const struct sandbox_plan *plan, const struct bequest *before);

/* Once the sandbox stands. */
void bequest_release(pid_t supervisor);
