/*
 * When a sandbox is frozen. That takes time in proportion to all that it holds, so it waits until
 * the live part, which each run replays and each branch copies, has grown large.
 *
 * Freezing only saves time and room. If it fails, the sandbox goes on as it was.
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

/* Whether it holds so many frozen files, and so little else, that to count its changes would take
 * far longer than its run's start did. */
bool freezing_spares_count(const struct sandbox *sandbox);
