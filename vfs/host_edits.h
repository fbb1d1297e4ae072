/* What the supervisor does so that guests see the host's edits. vfs/freshness.h has the design. */
#pragma once

#include "vfs/vfs.h"

/* Call the first at each exec, and the second before each command of `cordon exec`. */
void vfs_expire_unwatched(struct vfs *vfs);
void vfs_expire_all(struct vfs *vfs);

/* Attend whenever the bell is readable. It may be none, and vfs_answers_tick() may close it. */
struct host_fd vfs_freshness_bell(struct vfs *vfs);
void vfs_freshness_attend(struct vfs *vfs);
