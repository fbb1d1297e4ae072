/*
 * Stand-ins. A guest never holds a directory of the host, and O_PATH descriptors cannot be handed
 * over, so for both it gets an empty directory in the scratch layer, a different one for each open.
 * A real directory makes read(2) fail with EISDIR. Once its tag has gone, a stand-in is used again.
 */
#pragma once

#include "vfs/tree/descriptor.h"

/* How many directory and O_PATH descriptions a sandbox may have open. Past it: ENFILE. */
enum {
	STAND_IN_LIMIT = 1 << 16
};

/* Removes the stand-ins from the scratch layer. */
void stand_ins_remove_all(void);

int stand_in_open(struct node *node, int flags, bool takes_listing, struct host_fd *out);
/* The caller holds the stand-in's lock. */
void stand_in_seek(struct stand_in *stand_in, uint32_t position, unsigned progress);
