/*
 * A sandbox's stored layer, outside a run. It needs no live file system.
 *
 *   record.h, journal.h, scratch.h   the format, and writing it, which the supervisor links
 *   frozen.h                         reading the index of a frozen layer, which it links too
 *   tree.h, load.h                   the layer in memory, and reading a journal into that
 *   recovery.h                       what a power cut has lost
 *   salvage.h, end_note.h            what damage has left
 *   edit.h, save.h                   changing the tree, and storing it again
 *   freeze.h, frozen_place.h         making a frozen layer of it, and finding that
 */
#pragma once

#include "base/text.h"
#include "layer/tree.h"

/*
 * Reads the layer in a sandbox's directory, less what a power cut has lost. It changes nothing
 * there, so the sandbox may be running. -EPROTONOSUPPORT means a newer format, and -EBADMSG damage.
 */
int layer_open(struct host_fd sandbox, struct layer **out);

/*
 * The same, but of a frozen layer it reads only what the journal refers to, and the way to each of
 * the absolute `paths`, which may be NULL. Such a tree cannot be saved.
 */
int layer_open_live(struct host_fd sandbox, const struct text_list *paths, struct layer **out);

/* For salvage: opens the directory of the frozen layer whose id it has. */
int layer_open_frozen(struct layer *layer, struct host_fd sandbox);
