/* Rebuilds the tree from a journal, which may be damaged in any way. It asks the host nothing. */
#pragma once

#include "vfs/tree/tree.h"

/*
 * Opens the journal in the sandbox's directory, once the view is built. Returns 1 if an earlier run
 * began it, 0 if it is new, and -EXDEV if it belongs to another project.
 */
int replay_journal(struct host_fd sandbox);
