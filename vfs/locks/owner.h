/* Who holds a lock, and whether they still do. */
#pragma once

#include "vfs/tree/descriptor.h"

enum lock_owner_kind {
	OWNER_PROCESS,	   /* POSIX: for as long as it has any descriptor of the file */
	OWNER_DESCRIPTION, /* flock and OFD: known by its tag */
	OWNER_NUMBER,	   /* flock and OFD on what has no tag: for as long as `fd` is the file */
};

struct lock_owner {
	enum lock_owner_kind kind;
	pid_t pid;
	int fd;
	uint64_t tag;
	struct scratch_name tagged;
};

/* May copy the file up and replace the descriptor, to have a description with a tag. */
int lock_owner_find(const struct vfs_caller *caller, const struct vfs_lock_request *request,
		    const struct descriptor *descriptor, const struct description *description,
		    bool acquiring, struct lock_owner *out);

bool lock_owner_same(const struct lock_owner *left, const struct lock_owner *right);
bool lock_owner_alive(const struct lock_owner *owner, struct file_id file);
