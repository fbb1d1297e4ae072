/* The sandbox that receives what an undo takes back. */
#pragma once

#include "protocol/apply_plan.h"
#include "state/sandbox.h"

/*
 * Opens, for a change, the sandbox that `applied` came from. If that is gone, it is made again from
 * the history's `entry`, and `*is_new` is set. The caller closes `out` after a failure too.
 */
int undo_sandbox_open(const struct state *state, const char *entry, const struct plan *applied,
		      struct sandbox *out, bool *is_new, struct problem *problem);
