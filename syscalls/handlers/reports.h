/* The files of /proc and /sys whose text is written at each open. */
#pragma once

#include "syscalls/handlers/handlers.h"

/* As vfs_open(), but it has cordon-emulator write those that the VFS leaves to its caller. */
int open_or_report(struct task *task, struct vfs_path path, int flags, mode_t mode,
		   struct host_fd *out);
/* Programs go back to the start of such a file to read it anew. Any other is left alone. */
void report_anew(struct task *task, struct guest_fd fd);
