/* Takes the snapshot of HEAD, the refs and the index that layer/git_state.h describes. */
#pragma once

#include "vfs/api/caller.h"
#include "vfs/tree/tree.h"

/*
 * Comes before a name is made, removed or replaced. Returns 1 if it has taken a snapshot, after
 * which the name must be looked up again. The caller holds no lock but the session's.
 */
int git_snapshot_before_change(const struct vfs_caller *caller, struct entry *entry);

/* Whether it is the name of one of the 256 directories of loose objects in a host's repository. */
bool git_snapshot_is_objects_directory(const struct entry *entry);

/*
 * For mkdir. If the name is such a one, makes the directory so that it also shows
 * what the host puts into its own later, and returns 1. The host's reflogs and other objects may
 * need that.
 */
int git_snapshot_make_objects_directory(struct entry *entry);
