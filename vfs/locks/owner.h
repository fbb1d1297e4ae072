/* Who holds a lock, and whether they still do. */
#pragma once

#include "vfs/tree/descriptor.h"

enum lock_owner_kind {
	OWNER_PROCESS,	   /* POSIX: until it closes any descriptor of the file */
	OWNER_DESCRIPTION, /* flock and OFD: known by its tag */
	OWNER_NUMBER,	   /* flock and OFD on what has no tag: for as long as `fd` is the file */
};

struct lock_owner {
	enum lock_owner_kind kind;
	pid_t pid;
	int fd;
	uint64_t tag;
	/* With OWNER_PROCESS, the file's other descriptors, as far as they are known. */
	uint32_t neighbours; /* a bit for each number near `fd` */
	struct {
		uint64_t backing;
		uint64_t tag; /* or 0 */
	} opened_since;
	struct file_id real;		 /* the inode behind the description when it was locked */
	const struct stand_in *stand_in; /* or NULL */
};

/*
 * Comes before a lock is taken, which needs a descriptor that is not stale. Returns VFS_STALE_FDS,
 * or 1 if it has replaced the descriptor itself.
 */
int lock_owner_prepare(const struct vfs_caller *caller, const struct vfs_lock_request *request,
		       const struct descriptor *descriptor);
/* `tag` is that of the `struct description`. */
struct lock_owner lock_owner_of(const struct vfs_caller *caller, enum vfs_lock_style style,
				const struct descriptor *descriptor, uint64_t tag);

/* For a POSIX lock that is being taken. */
void lock_owner_find_neighbours(struct lock_owner *owner, const struct descriptor *descriptor);
bool lock_owner_same(const struct lock_owner *left, const struct lock_owner *right);
bool lock_owner_alive(const struct lock_owner *owner, struct file_id file);

struct file_lock {
	struct file_lock *next;
	struct file_id file;
	struct lock_owner owner;
	bool is_flock; /* these never meet the other two styles */
	short type;
	off_t first;
	off_t last;
};
