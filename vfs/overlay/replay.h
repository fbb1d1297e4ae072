/*
 * Rebuilds the tree from a journal, which may be damaged in any way. It asks the host nothing.
 *
 * Of a frozen layer's index, only what the journal refers to is replayed at the start. The rest
 * follows as guests ask for it, under no other lock than that of its directory. That is enough,
 * because a frame of the index touches no entry but its own; see layer/freeze.c.
 */
#pragma once

#include "vfs/tree/tree.h"

/*
 * Opens the journal in the sandbox's directory, once the view is built. `frames` are as in
 * protocol/plan.h, or NULL.
 *
 * `earlier` is NULL, except for a reload. Then it has the tree's nodes by the ids that they had,
 * and a node whose id comes again is used again.
 */
int replay_journal(struct host_fd sandbox, const uint32_t *frames, const struct id_map *earlier);

/* Makes a directory of the tree the one that shows the host's at this entry. For a reload. */
void replay_show_host(struct node *node, struct entry *origin);

/* Forgets the nodes that `keep` refuses. No session may be running. */
void replay_retain(bool (*keep)(void *node));
