/*
 * Which file a guest's descriptor stands for. `close` and `dup` are not seen, so there is no table
 * of descriptor numbers: a descriptor is known by the inode behind it.
 */
#pragma once

#include "vfs/tree/tree.h"

struct descriptor {
	pid_t tid;
	int number;
	struct statx real;
	struct node *node;     /* NULL for what is not in the tree: a pipe, a memfd, ... */
	struct handle *handle; /* if it is a stand-in */
	bool path_only;
};

/* What /proc/TID/fdinfo says of the description. */
struct description {
	off_t position;
	int flags;
	uint64_t tag; /* 0 if it has none */
};

int identity_add(struct vfs *vfs, struct file_id id, struct node *node);
void identity_remove(struct vfs *vfs, struct file_id id);
struct node *identity_node(struct vfs *vfs, struct file_id id);
/* NULL until a guest has opened the backing file of this number. */
struct node *identity_of_backing(struct vfs *vfs, uint64_t number);

int descriptor_identify(struct vfs *vfs, pid_t tid, int number, struct descriptor *out);
/* The identity that guests see. */
struct file_id descriptor_file(const struct descriptor *descriptor);
int descriptor_pin(struct vfs *vfs, const struct descriptor *descriptor, struct host_pin *out);
int descriptor_describe(struct vfs *vfs, const struct descriptor *descriptor,
			struct description *out);

/* Calls `visit` for each descriptor number of a task, until it returns other than 0. */
int descriptor_each(struct vfs *vfs, pid_t tid, int (*visit)(void *self, int number), void *self);
