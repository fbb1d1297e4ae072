/* /proc/PID, for the sandbox's own tasks. The host-wide files in /proc are parts of the view. */
#pragma once

#include "vfs/proc/files.h"
#include "vfs/tree/descriptor.h"

/* Of /proc, and of the tasks' directories below it. */
extern const struct directory_ops proc_directory_ops;

/* Its links have no fixed text, and lead straight to a file. */
int proc_follow(const struct vfs_caller *caller, struct node *link, struct place *place);
