/* What the VFS asks about guests, and what it tells its owner. */
#pragma once

#include <sys/stat.h>

#include "base/fd.h"
#include "base/vector.h"
#include "base/wire.h"
#include "protocol/credentials.h"
#include "protocol/file_changes.h"
#include "protocol/git_role.h"
#include "protocol/limits.h"

struct node; /* a file */

enum {
	VFS_TASK_NAME_BYTES = 16
};

/* What /proc shows of a task. The nodes are borrowed until the current VFS call returns. */
struct vfs_task {
	pid_t pid;
	bool is_init;	 /* cordon's own: only its name and state are shown */
	bool is_zombie;	 /* likewise, and the rest is unset */
	bool is_in_call; /* it waits for the supervisor, where on Linux it would be running */
	mode_t umask;
	const struct credentials *credentials; /* NULL for the first ones */
	bool never_writes;		       /* its program is touch(1) or truncate(1) */
	struct node *cwd;
	struct node *program; /* NULL for a memfd */
};

struct pid_list {
	VECTOR_FIELDS(pid_t);
};

/* Every hook that takes a `tid` fails with -ESRCH unless that is a task of the sandbox. */
struct vfs_guests {
	int (*describe)(pid_t tid, struct vfs_task *out);
	/* The threads of `pid`, or one thread for each process if it is 0. The caller frees them.
	 */
	struct pid_list (*list)(pid_t pid);
	int (*stat_descriptor)(pid_t tid, int number, struct statx *out);
	/* Opens the host's /proc/TID/`name`. */
	int (*open_proc)(pid_t tid, const char *name, int flags, struct host_fd *out);
	int (*read_arguments)(pid_t tid, struct wire_writer *out);
	void (*denied_read)(pid_t tid, const char *path);
	/* A guest has opened a copy that differs from the host's file, for this `enum verdict`. */
	void (*served_copy)(const char *path, int verdict);
	/* The calling thread is about to be busy for long. */
	void (*going_slow)(void);
	/* Whether nobody will see the result of what this thread is doing. It is slow to tell. */
	bool (*is_abandoned)(void);
	/* The word of some `struct vfs_wait` has changed. */
	void (*wake)(void);
	/* The journal has passed a multiple of JOURNAL_STEP_BYTES. */
	void (*journal_grew)(void);
	/* The name that was written to the task's `comm`, if any. */
	bool (*written_name)(pid_t tid, char out[VFS_TASK_NAME_BYTES]);
	enum vfs_git_role (*git_role)(pid_t tid);
	bool replaces_descriptors; /* calls may return VFS_STALE_FDS */

	/* The hooks from here on may be NULL. */

	/* Hears of each decoy, and of every other regular file if there is a `changed`. */
	void (*opened)(pid_t tid, const char *path, bool reads_decoy);
	/* -EMFILE unless the task could take another descriptor. */
	int (*check_room)(pid_t tid);
	/* Takes from a list of a task's descriptors those that are its stub's, and not its
	 * program's. */
	void (*drop_held)(pid_t tid, int *numbers, size_t *count);
	/* Appends the processes that await their parent. */
	void (*list_zombies)(struct pid_list *out);
	/* Opens a file that renames the task, as its `comm` does. */
	int (*open_name)(pid_t tid, struct host_fd *out);
	int (*read_auxiliary_vector)(pid_t tid, struct wire_writer *out);
	/* The audit hook. `to` is the second path of a rename, or empty. */
	void (*changed)(pid_t tid, enum vfs_change_kind kind, const char *path, const char *to);
	/* vfs_measure() had no file left that could grow, and now has one. */
	void (*may_grow)(void);
	/* A call is about to get ENOSPC for the limit on inodes, or else on bytes. */
	void (*out_of_room)(enum limit_kind kind);
};
