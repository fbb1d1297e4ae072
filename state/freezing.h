/*
 * When a sandbox is frozen. That takes time in proportion to all that it holds, so it waits until
 * the live part, which each run replays and each branch copies, has grown large.
 *
 * Freezing only saves time and room. If it fails, a line says so, and the sandbox goes on as it
 * was.
 */
#pragma once

#include "layer/tree.h"
#include "state/sandbox.h"

/* For a locked sandbox whose run has ended, and that is kept. */
void freeze_after_run(const struct state *state, const struct sandbox *sandbox);

/*
 * For a locked or paused sandbox, whose live part is `layer`. Returns whether it has tried, and
 * `layer` may so be out of date.
 */
bool freeze_before_branch(const struct state *state, const struct sandbox *sandbox,
			  const struct layer *layer);

/* Whether so much has changed that each run pays for it. */
bool freezing_is_due(const struct sandbox *sandbox);
