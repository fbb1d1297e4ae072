/* Rebuilds the tree from a journal, which may be damaged in any way. It asks the host nothing. */
#pragma once

#include "vfs/tree/tree.h"

/*
 * Opens the journal in the sandbox's directory, once the view is built. Returns 1 if an earlier run
 * began it, 0 if it is new, and -EXDEV if it belongs to another project.
 *
 * `earlier` is NULL, except for a reload. Then it has the tree's nodes by the ids that they had,
 * and a node whose id comes again is used again.
 */
int replay_journal(struct host_fd sandbox, const struct id_map *earlier);

/* Makes a directory of the tree the one that shows the host's at this entry. For a reload. */
void replay_show_host(struct node *node, struct entry *origin);
