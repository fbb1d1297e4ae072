/*
 * Which file a guest's descriptor stands for. `close` and `dup` are not seen, so there is no table
 * of descriptor numbers: a descriptor is known by the inode behind it.
 */
#pragma once

#include <unistd.h>

#include "vfs/tree/tree.h"

/* What a directory or an O_PATH descriptor is to the kernel; see vfs/overlay/stand_ins.h. */
struct stand_in {
	struct lock lock;
	struct scratch_name name;
	struct file_id id;
	struct node *_Atomic node; /* pinned */
	atomic_bool path_only;

	struct blob *listing; /* made by the first read, and dropped at the end */
	size_t offset;	      /* of entry number `position` in it */
	uint32_t position;
	atomic_uint progress; /* DESCRIPTOR_AT_END, DESCRIPTOR_TAKES_LISTING or 0 */
};

struct descriptor {
	pid_t tid;
	int number;
	struct statx real;
	struct node *node;	   /* NULL for what is not in the tree: a pipe, a memfd, ... */
	struct stand_in *stand_in; /* if it is a stand-in */
	bool path_only;
};

/* What /proc/TID/fdinfo says of the description. */
struct description {
	off_t position;
	int flags;
	uint64_t tag; /* 0 if it has none */
};

enum path_end {
	END_NAME,
	END_DOT,
	END_DOT_DOT,
	END_ROOT,
	END_DESCRIPTOR, /* named by number, or through /proc/PID/fd */
};

/* Where a path leads. */
struct place {
	enum path_end end;
	struct entry *entry;	      /* with END_NAME */
	struct descriptor descriptor; /* with END_DESCRIPTOR */
	struct node *node;	      /* NULL: a missing name, or a descriptor outside the tree */
	bool trailing_slash;
};

struct fd_numbers {
	VECTOR_FIELDS(int);
};

/* Forgets the nodes that `keep` refuses. No session may be running. */
void identities_retain(bool (*keep)(void *node));

int identity_add(struct file_id id, struct node *node);
void identity_remove(struct file_id id);
struct node *identity_node(struct file_id id);
/* For a name in the layer's `data/`. NULL until a guest has opened that backing file. */
struct node *identity_of_backing(const char *file_name);
int identity_add_stand_in(struct stand_in *stand_in);
/* After its node or `progress` has changed. */
void identity_update_stand_in(struct stand_in *stand_in);

int descriptor_identify(pid_t tid, int number, struct descriptor *out);
/* The identity that guests see. */
struct file_id descriptor_file(const struct descriptor *descriptor);
int descriptor_pin(const struct descriptor *descriptor, struct host_pin *out);
/* The same, but -EBADF if another thread has put another file under the number since. */
int descriptor_pin_same(const struct descriptor *descriptor, struct host_pin *out);
int descriptor_describe(pid_t tid, int number, struct description *out);

/* Appends the numbers of a task's descriptors. */
int descriptor_list(pid_t tid, struct fd_numbers *out);

/* R_OK and W_OK, as the flags need them. */
static inline int access_for(int flags)
{
	int access = flags & O_ACCMODE;

	return (access != O_WRONLY ? R_OK : 0) |
	       (access != O_RDONLY || (flags & O_TRUNC) ? W_OK : 0);
}
