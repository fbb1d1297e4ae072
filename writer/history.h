/* Adds to the history of state/undo_history.h, and keeps it within its bounds. */
#pragma once

#include "writer/project.h"

/* Does what needs room on the disk, while the apply can still be called off. */
int history_reserve(const struct project *project, struct host_fd apply);

/* Makes the sandbox's `apply/` the latest entry, and prunes the others. */
int history_add(const struct project *project, const struct plan *plan);

/* For an entry that has been taken back. */
int history_remove(const char *entry);
