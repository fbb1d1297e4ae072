/*
 * The sandbox's file tree: the host's files, read-only, under a scratch layer. It knows nothing of
 * seccomp or ptrace; what it must learn about guests it asks through `struct vfs_guests`.
 *
 * Calls return a result or a negative errno, as Linux would. They may run in many threads at once,
 * and never block on another guest: one that would returns VFS_WAIT.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "base/id_map.h"
#include "base/results.h"
#include "base/wire.h"
#include "protocol/view.h"

struct vfs;
struct node;	    /* a file */
struct vfs_context; /* a working directory and a umask, shared under CLONE_FS */

enum {
	VFS_TASK_NAME_BYTES = 16
};

/* What /proc shows of a task. The nodes are borrowed until the current VFS call returns. */
struct vfs_task {
	pid_t pid;
	bool is_init;	/* cordon's own: only its name and state are shown */
	bool is_zombie; /* likewise, and the rest is unset */
	mode_t umask;
	struct node *cwd;
	struct node *program; /* NULL for a memfd */
};

enum vfs_change_kind {
	VFS_CREATED,
	VFS_WRITTEN, /* opened to write, for the first time */
	VFS_REMOVED,
	VFS_RENAMED,
	VFS_EXCHANGED,
	VFS_ATTRIBUTES_SET,
	VFS_CHANGE_KINDS,
};

/*
 * `git add -A` and `git stash -u` fail at an untracked file that they cannot read. So Git's
 * listings leave withheld files out, which makes them as good as ignored.
 */
enum vfs_git_role {
	VFS_GIT_UNKNOWN,
	VFS_NOT_GIT, /* or `git status`, which reads none and should say what the host's would */
	VFS_GIT,
	VFS_GIT_CLEAN, /* takes a directory with only such files for empty, and must not fail at it
			*/
};

/* Every hook that takes a `tid` fails with -ESRCH unless that is a task of the sandbox. */
struct vfs_guests {
	void *self;
	int (*describe)(void *self, pid_t tid, struct vfs_task *out);
	/* Appends pid_t values: the threads of `pid`, or one thread id for each process if it is 0.
	 */
	void (*list)(void *self, pid_t pid, struct wire_writer *out);
	int (*stat_descriptor)(void *self, pid_t tid, int number, struct statx *out);
	/* Opens the host's /proc/TID/`name`. */
	int (*open_proc)(void *self, pid_t tid, const char *name, int flags, struct host_fd *out);
	int (*read_arguments)(void *self, pid_t tid, struct wire_writer *out);
	/* These three may be NULL. The first appends the ids of processes that await their parent.
	 */
	void (*list_zombies)(void *self, struct wire_writer *out);
	/* A file that names the task as its `comm` does, and the name, if one was written there. */
	int (*open_name)(void *self, pid_t tid, struct host_fd *out);
	bool (*written_name)(void *self, pid_t tid, char out[VFS_TASK_NAME_BYTES]);
	bool moves_descriptors; /* calls may return VFS_STALE_FDS */
	void (*denied_read)(void *self, pid_t tid, const char *path);
	/* A guest has opened a copy that differs from the host's file, for this `enum verdict`. */
	void (*served_copy)(void *self, const char *path, int verdict);
	/* May be NULL. */
	enum vfs_git_role (*git_role)(void *self, pid_t tid);
	/* The calling thread is about to be busy for long. */
	void (*going_slow)(void *self);
	/* The word of some `struct vfs_wait` has changed. */
	void (*wake)(void *self);
	/* The rest may be NULL too. `to` is the second path of a rename, or empty. */
	void (*changed)(void *self, pid_t tid, enum vfs_change_kind kind, const char *path,
			const char *to);
	/* vfs_measure() had no file left that could grow, and now has one. */
	void (*may_grow)(void *self);
	/* A call is about to get ENOSPC for the limit on inodes, or else on bytes. */
	void (*out_of_room)(void *self, bool inodes);
};

struct vfs_options {
	const struct view *view; /* must outlive the VFS */
	struct host_fd scratch;
	bool keep;
	const struct vfs_guests *guests;
	/* Borrowed for the life of the VFS; any may be none. */
	struct host_fd inherited[3];
	struct host_fd terminal;
	struct host_fd verdicts; /* see protocol/verdicts.h */
	/* How much the look-up caches may hold between sweeps; 0 for the default. */
	size_t cache_bytes;
	/* Of the scratch layer; 0 for no limit. */
	uint64_t most_bytes;
	uint64_t most_inodes;
};

struct vfs_failure {
	bool in_scratch;
	const char *path; /* the part of the view, otherwise */
};

/* The cap on everything that guests can make the VFS allocate. Past it they get ENOMEM. */
#define VFS_MEMORY_LIMIT ((size_t)1 << 30)

int vfs_create(const struct vfs_options *options, struct vfs **out, struct vfs_failure *failure);
/* After the last call: drops what no name leads to, and completes the journal. */
int vfs_finish(struct vfs *vfs, bool *target_changed);
void vfs_destroy(struct vfs *vfs);

struct vfs_usage {
	uint64_t bytes;	       /* of the scratch layer, with unlinked files that are open */
	uint64_t shared_bytes; /* of those, in /dev/shm */
	bool may_grow;
};

/* Guests write unseen, so this looks at each file that they may have open to write. */
struct vfs_usage vfs_measure(struct vfs *vfs);
/* Frees every unlinked file that has been closed, which otherwise happens only by and by. */
void vfs_free_closed(struct vfs *vfs);

/* Lets guests open this private pty by its name. */
int vfs_add_terminal(struct vfs *vfs, struct host_fd slave);

/* Names each host path that the VFS reads beside the view's parts; devices it also writes. */
int vfs_each_kernel_path(int (*visit)(void *self, const char *path, bool device), void *self);

struct vfs_context *vfs_context_create(struct vfs *vfs, mode_t umask);
struct vfs_context *vfs_context_copy(struct vfs_context *context);
struct vfs_context *vfs_context_share(struct vfs_context *context);
void vfs_context_release(struct vfs_context *context);
void vfs_context_describe(struct vfs_context *context, struct vfs_task *out);
mode_t vfs_context_set_umask(struct vfs_context *context, mode_t umask);

/*
 * What a call that has returned VFS_WAIT waits for. Make the call again once `*word` differs from
 * `seen`, or after `retry_ms` if that is not 0; or give it up with vfs_wait_cancel(). Each task has
 * one, which starts as VFS_WAIT_NONE.
 */
struct vfs_wait {
	const atomic_uint *word;
	unsigned seen;
	unsigned retry_ms;
	bool no_restart; /* a handler ends it with EINTR, whatever SA_RESTART says */
	bool unseen; /* Linux would not wait here, so after any handler the call is made again */
	int64_t deadline; /* these two are the waiter's own notes */
	int detail;
	/* While it waits, a FIFO's opener already counts as a reader or a writer. */
	struct node *fifo;
	struct host_fd fifo_end;
	uint64_t fifo_call;	    /* a hash of the arguments */
	atomic_bool *lock_given_up; /* set when it no longer waits for a POSIX lock; or NULL */
};

#define VFS_WAIT_NONE ((struct vfs_wait){.fifo_end = HOST_FD_NONE})

static inline bool vfs_wait_over(const struct vfs_wait *wait)
{
	return atomic_load(wait->word) != wait->seen;
}

void vfs_wait_cancel(struct vfs_wait *wait);
/* Cancels the wait, unless others already count on the call being made again. */
bool vfs_wait_interrupt(struct vfs_wait *wait);

struct vfs_caller {
	struct vfs *vfs;
	struct vfs_context *context;
	struct vfs_wait *wait;
	pid_t pid;
	pid_t tid;
};

/* A file as the *at calls name it. */
struct vfs_path {
	int dir;	  /* a guest's descriptor number, or AT_FDCWD */
	const char *text; /* NULL: the descriptor itself, which must not be O_PATH */
	bool follow;
	bool empty_ok;
};

/* Opening. The descriptor is a fresh one, to be handed to the guest. */
int vfs_open(const struct vfs_caller *caller, struct vfs_path path, int flags, mode_t mode,
	     struct host_fd *out);

/* Opens a program for the loader. Release `*node`, which is NULL for a memfd. */
int vfs_open_program(const struct vfs_caller *caller, struct vfs_path path, struct host_fd *out,
		     struct node **node);
/* While a program is held, opening it for writing gives ETXTBSY. */
struct node *vfs_program_hold(struct node *node);
void vfs_program_release(struct node *node);

/*
 * For a descriptor that the VFS has opened: its path, or "" if it has none. Returns whether it is a
 * file of the host's, whose content no guest can change.
 */
bool vfs_describe_opened(struct vfs *vfs, struct host_fd file, char path[PATH_MAX]);

/* The flags that a descriptor was opened with, O_CLOEXEC included. */
int vfs_descriptor_flags(const struct vfs_caller *caller, int fd);

/* A descriptor of a host file that has been copied up since. */
struct vfs_lagging {
	int number;
	int flags;
	off_t position;
	struct file_id file; /* the host's */
};

/* Appends those of a task. */
void vfs_list_lagging(struct vfs *vfs, pid_t tid, struct wire_writer *out);
/* The copy, opened as the descriptor was and at its position. */
int vfs_open_lagging(struct vfs *vfs, const struct vfs_lagging *lagging, struct host_fd *out);
off_t vfs_descriptor_position(struct vfs *vfs, pid_t tid, int number);

/* Reading. */
int vfs_stat(const struct vfs_caller *caller, struct vfs_path path, struct statx *out);
int vfs_statfs(const struct vfs_caller *caller, struct vfs_path path, struct statfs *out);
int vfs_access(const struct vfs_caller *caller, struct vfs_path path, int mode);
/* These two return the length. */
int vfs_readlink(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX]);
int vfs_getcwd(const struct vfs_caller *caller, char out[PATH_MAX]);
/* The path, with links resolved, of a socket file of the host's. Returns the length. */
int vfs_host_socket(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX]);
int vfs_chdir(const struct vfs_caller *caller, struct vfs_path path);

/* Directory positions other than 0 carry this in their upper half, so a filter can spot them. */
#define VFS_POSITION_MARK UINT64_C(0x636f726400000000)
#define VFS_POSITION_MASK UINT64_C(0xffffffff00000000)

struct vfs_dirent {
	uint64_t inode;
	uint64_t next; /* the position after this entry */
	uint8_t type;
	const char *name;
};

struct vfs_dirent_sink {
	/* Takes one entry, or returns false for lack of room. */
	bool (*take)(struct vfs_dirent_sink *sink, const struct vfs_dirent *dirent);
	/* The position moves on only if this returns no error. Its result is the call's. */
	long (*deliver)(struct vfs_dirent_sink *sink, bool at_end);
};

long vfs_read_directory(const struct vfs_caller *caller, int fd, struct vfs_dirent_sink *sink);
/* Returns -ENOTDIR if the kernel keeps this descriptor's position. */
int vfs_seek_directory(const struct vfs_caller *caller, int fd, uint64_t position);

/* Names. */
int vfs_mkdir(const struct vfs_caller *caller, struct vfs_path path, mode_t mode);
int vfs_mknod(const struct vfs_caller *caller, struct vfs_path path, mode_t mode);
int vfs_symlink(const struct vfs_caller *caller, const char *text, struct vfs_path path);
int vfs_link(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to);
int vfs_unlink(const struct vfs_caller *caller, struct vfs_path path);
int vfs_rmdir(const struct vfs_caller *caller, struct vfs_path path);
int vfs_rename(const struct vfs_caller *caller, struct vfs_path from, struct vfs_path to,
	       unsigned flags);

/* Metadata. */
int vfs_chmod(const struct vfs_caller *caller, struct vfs_path path, mode_t mode);
int vfs_chown(const struct vfs_caller *caller, struct vfs_path path, uid_t uid, gid_t gid);
int vfs_utimens(const struct vfs_caller *caller, struct vfs_path path,
		const struct timespec times[2]);
int vfs_truncate(const struct vfs_caller *caller, struct vfs_path path, off_t length);

struct vfs_extent {
	int mode;
	off_t offset;
	off_t length;
};

/* fallocate(2). What is no file of the tree, such as a memfd, gets at most `foreign_room` bytes. */
int vfs_fallocate(const struct vfs_caller *caller, int fd, struct vfs_extent extent,
		  uint64_t foreign_room);

/* Makes every name durable; the caller then syncs the file's own data. */
int vfs_sync(struct vfs *vfs);
/* Makes the data of every file durable too. */
int vfs_sync_all(struct vfs *vfs);
/* To be called before ftruncate(2) reaches the kernel. */
void vfs_note_truncation(const struct vfs_caller *caller, int fd, uint64_t length);

/* Extended attributes. The first two append to `out`. */
int vfs_getxattr(const struct vfs_caller *caller, struct vfs_path path, const char *name,
		 struct wire_writer *out);
int vfs_listxattr(const struct vfs_caller *caller, struct vfs_path path, struct wire_writer *out);

struct vfs_xattr {
	const char *name;
	const void *value; /* NULL removes it */
	size_t size;
	int flags;
};

int vfs_setxattr(const struct vfs_caller *caller, struct vfs_path path,
		 const struct vfs_xattr *xattr);

/* Locks. None reaches the kernel. */
enum vfs_lock_style {
	VFS_LOCK_FLOCK,
	VFS_LOCK_POSIX,
	VFS_LOCK_OFD,
};

struct vfs_lock_request {
	int fd;
	enum vfs_lock_style style;
	bool wait;
	struct flock range;
	/* Puts `file` in the place of the guest's descriptor `fd`. */
	int (*replace)(void *self, int fd, struct host_fd file, bool close_on_exec);
	void *self;
};

int vfs_lock_set(const struct vfs_caller *caller, const struct vfs_lock_request *request);
/* Rewrites `request->range` as F_GETLK does. */
int vfs_lock_test(const struct vfs_caller *caller, struct vfs_lock_request *request);
/* Call when a process has ended, before its id can be used again. */
void vfs_process_ended(struct vfs *vfs, pid_t pid);

/* inotify. The descriptor is a fresh one, and vfs_watch_add() returns the watch's number. */
int vfs_watcher_create(struct vfs *vfs, bool nonblocking, struct host_fd *out);
int vfs_watch_add(const struct vfs_caller *caller, int fd, struct vfs_path path, uint32_t mask);
int vfs_watch_remove(const struct vfs_caller *caller, int fd, int number);
/* Attend whenever the bell is readable. There is none at first; `wake` announces it. */
struct host_fd vfs_watch_bell(struct vfs *vfs);
void vfs_watch_attend(struct vfs *vfs);

/* The look-up cache that guests read; see answers_format.h. The descriptor is a fresh one. */
int vfs_answers_open(struct vfs *vfs, struct host_fd *out);
/* Returns the milliseconds within which to call it again, or -1: then `wake` announces the need. */
int vfs_answers_tick(struct vfs *vfs);
/* Call before a new task runs, since an earlier one may have had its id. */
void vfs_task_begins(struct vfs *vfs, pid_t tid);
