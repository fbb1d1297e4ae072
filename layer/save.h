/* Writes to a sandbox's directory outside a run. The caller holds the sandbox's lock. */
#pragma once

#include "layer/tree.h"

/* Whether a guest has synced the layer, and so counts on its files to outlast a power cut. */
bool layer_was_synced(const struct layer *layer);
/* Puts the sandbox on the disk as it is, with all the data that its journal depends on. */
int layer_sync(struct layer *layer);

/* As layer_mark_reachable(), once origins and link counts have been put right after edits. */
void layer_find_reachable(struct layer *layer);

/* Replaces the journal in `directory`, atomically, with what is reachable in the tree. It then has
 * every record, and takes only content from a frozen layer. */
int layer_save(struct layer *layer, struct host_fd directory);

/*
 * After a save, removes the backing files that the tree does not use. Of a running sandbox's, those
 * are the bases that have gone; its supervisor sees to the files that had names.
 */
int layer_tidy(struct layer *layer);

/* Removes what earlier runs have left in `data/`. The tree may be that of layer_open_live(). */
int layer_remove_leftovers(struct layer *layer, struct host_fd sandbox);
