/* Rebuilds the tree from a journal, which may be damaged in any way. It asks the host nothing. */
#pragma once

#include "vfs/tree/tree.h"

/*
 * Opens the journal in the sandbox's directory, once the view is built. `*target`, which the caller
 * frees in any case, becomes the project that the layer belongs to; it stays NULL for a new layer.
 */
int replay_journal(struct vfs *vfs, struct host_fd sandbox, char **target);
