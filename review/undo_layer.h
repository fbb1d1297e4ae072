/* Puts in a sandbox what an undo takes out of the project, so that it goes on showing the same. */
#pragma once

#include "protocol/apply_plan.h"
#include "review/review.h"

/*
 * Edits the layer in memory, while the host is still as `applied` left it. `undo` is the plan that
 * takes that back.
 */
int undo_layer_build(struct review *review, const struct plan *applied, const struct plan *undo);
