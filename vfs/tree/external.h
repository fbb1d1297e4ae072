/*
 * Descriptors of what is not in the tree: the three that the guest inherited, and the pipes,
 * sockets and memfds that it made.
 */
#pragma once

#include "vfs/tree/descriptor.h"

int foreign_init(struct vfs *vfs, const struct host_fd inherited[3]);

bool foreign_is_inherited(struct vfs *vfs, struct file_id file);

/* Opens it again, as through /proc/PID/fd, but never with more access than guests have to it. */
int foreign_reopen(struct vfs *vfs, const struct descriptor *descriptor, int flags,
		   struct host_fd *out);

/* A copy of an inherited descriptor of this file: -ENOENT without one, -EACCES for more access. */
int foreign_share_inherited(struct vfs *vfs, struct file_id file, int flags, struct host_fd *out);

/* Only a memfd can be run. */
int foreign_open_program(struct vfs *vfs, const struct descriptor *descriptor, struct host_fd *out);

/* The answer to a change of its mode, owner or times. Nothing is changed either way. */
int foreign_change_metadata(struct vfs *vfs, const struct descriptor *descriptor);

/* The text of its link in /proc/PID/fd. Returns the length. */
int foreign_name(struct vfs *vfs, const struct descriptor *descriptor, char out[PATH_MAX]);

/* Names the memfd that holds the text of a file in /proc. */
#define SYNTHETIC_PREFIX "cordon:"
