/* Turns what a sandbox holds into a frozen layer, which others can share. */
#pragma once

#include "layer/tree.h"

struct freezing {
	struct host_fd sandbox;
	struct host_fd directory; /* the new layer's, which is empty */
	uint64_t id;
	bool is_running; /* but paused */
};

/*
 * `layer` is all of the sandbox's, and is good only for closing afterwards. The last step replaces
 * the journal; until then the sandbox is as it was, but for a link to the new index. Its `data/`
 * keeps a name for each file.
 */
int layer_freeze(struct layer *layer, const struct freezing *freezing);
