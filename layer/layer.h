/*
 * A sandbox's stored layer, outside a run. It needs no live file system.
 *
 *   record.h, journal.h, scratch.h   the format, and writing it; all that the supervisor links
 *   tree.h, load.h                   the layer in memory, and reading a journal into that
 *   recovery.h                       what a power cut has lost
 *   salvage.h, end_note.h            what damage has left
 *   edit.h, save.h                   changing the tree, and storing it again
 */
#pragma once

#include "layer/tree.h"

/*
 * Reads the layer in a sandbox's directory, less what a power cut has lost. It changes nothing
 * there, so the sandbox may be running. -EPROTONOSUPPORT means a newer format, and -EBADMSG damage.
 */
int layer_open(struct host_fd sandbox, struct layer **out);
