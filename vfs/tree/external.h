/*
 * External descriptors, which lead to nothing in the tree: the three that the guest inherited, and
 * the pipes, sockets and memfds that it made.
 */
#pragma once

#include "vfs/tree/descriptor.h"

bool external_is_inherited(struct file_id file);

/* Opens it again, as through /proc/PID/fd, but never with more access than guests have to it. */
int external_reopen(const struct descriptor *descriptor, int flags, struct host_fd *out);

/* A copy of an inherited descriptor of this file: -ENOENT without one, -EACCES for more access. */
int external_share_inherited(struct file_id file, int flags, struct host_fd *out);

/* Only a memfd can be run. */
int external_open_program(const struct descriptor *descriptor, struct host_fd *out);

/* The answer to a change of its mode, owner or times. Nothing is changed either way. */
int external_change_metadata(const struct descriptor *descriptor);
