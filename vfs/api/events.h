/* What the supervisor does so that guests see the host's edits. vfs/lower/freshness.h has the
 * design. */
#pragma once

#include "vfs/vfs.h"

/* Call the first at each exec, and the second before each command of `cordon exec`. */
void vfs_expire_unwatched(struct vfs *vfs);
void vfs_expire_all(struct vfs *vfs);

/*
 * A shell's builtins begin with no exec, so it must not read the look-up cache, where it could be
 * ahead of an event. `program` is a held one, or NULL.
 */
bool vfs_program_is_shell(struct vfs *vfs, const struct node *program);

/* Attend whenever the bell is readable. It may be none, and vfs_answers_tick() may close it. */
struct host_fd vfs_freshness_bell(struct vfs *vfs);
void vfs_freshness_attend(struct vfs *vfs);
