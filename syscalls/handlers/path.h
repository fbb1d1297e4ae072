/* How the file calls name a file. */
#pragma once

#include "syscalls/handlers/handlers.h"

#define CWD ((struct guest_fd){AT_FDCWD})

/* A file as a guest named it. `path` points into `copy`. */
struct named_file {
	struct vfs_path path;
	struct guest_path copy;
};

/* Of `flags`, AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH count. */
int name_file(struct task *task, struct guest_fd dir, struct guest_ptr path, unsigned flags,
	      struct named_file *out);

static inline struct vfs_path descriptor_path(struct guest_fd fd)
{
	return (struct vfs_path){.dir = fd.nr};
}

/* For calls that only need the descriptor to be open: its type, or -EBADF. */
long descriptor_type(struct task *task, struct guest_fd fd);

/* Sends SIGXFSZ and gives -EFBIG if the file would grow past the task's RLIMIT_FSIZE. */
int check_size_limit(struct task *task, struct vfs_path path, off_t length);
