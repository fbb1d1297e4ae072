/* Stale descriptors: those that still lead to the host's file, though that has been copied up. */
#pragma once

#include "base/fd.h"
#include "base/id_map.h"
#include "base/vector.h"

struct vfs_stale_fd {
	int number;
	int flags;
	off_t position;
	struct file_id file; /* the host's */
};

struct vfs_stale_fds {
	VECTOR_FIELDS(struct vfs_stale_fd);
};

/* Appends those of a task. */
void vfs_list_stale_fds(pid_t tid, struct vfs_stale_fds *out);
/* The copy, opened as the descriptor was and at its position. */
int vfs_reopen_stale_fd(const struct vfs_stale_fd *stale, struct host_fd *out);
off_t vfs_descriptor_position(pid_t tid, int number);
