/*
 * A descriptor of the host's file is stale if that has been copied up, or if it lacks the tag that
 * a lock needs, or if the host has written to the file under a guest's lock.
 */
#pragma once

#include <limits.h>

#include "base/fd.h"
#include "base/id_map.h"
#include "base/vector.h"

struct vfs_stale_fd {
	pid_t tid;
	int number;
	int flags;
	off_t position;
	struct file_id file; /* the host's */
	uint64_t tag;	     /* or 0 */
};

struct vfs_stale_fds {
	VECTOR_FIELDS(struct vfs_stale_fd);
};

/* Appends those of a task. */
void vfs_list_stale_fds(pid_t tid, struct vfs_stale_fds *out);
/* What is to take its place: opened as the descriptor was, and at its position. */
int vfs_reopen_stale_fd(const struct vfs_stale_fd *stale, struct host_fd *out);
off_t vfs_descriptor_position(pid_t tid, int number);

/* A file of the host's whose mappings are stale, as its descriptors are. */
struct vfs_stale_file {
	struct node *node; /* pinned */
	struct file_id id;
	char path[PATH_MAX]; /* the host's; may be empty */
};

struct vfs_stale_files {
	VECTOR_FIELDS(struct vfs_stale_file);
};

/* Takes those that have become stale since the last call. */
void vfs_take_stale_files(struct vfs_stale_files *out);
void vfs_release_stale_files(struct vfs_stale_files *files);
/* What is to be mapped in its place. */
int vfs_open_stale_file(const struct vfs_stale_file *file, struct host_fd *out);
