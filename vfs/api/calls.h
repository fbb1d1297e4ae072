/* The file calls of guests. Each returns a result or a negative errno, as Linux would. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <sys/vfs.h>

#include "protocol/lookup_cache.h"
#include "vfs/api/caller.h"

/* A file as the *at calls name it. */
struct vfs_path {
	int dir;	  /* a guest's descriptor number, or AT_FDCWD */
	const char *text; /* NULL: the descriptor itself, which must not be O_PATH */
	bool follow;
	bool empty_ok;
	uint64_t restrictions; /* the RESOLVE_ flags of openat2(2) */
};

/*
 * Opening. The descriptor is a fresh one, to be handed to the guest. A positive result N opens
 * nothing: the file is the VIEW_KERNEL_REPORT in the view's part N - 1, for the caller to write.
 */
int vfs_open(const struct vfs_caller *caller, struct vfs_path path, int flags, mode_t mode,
	     struct host_fd *out);

/* Makes the descriptor of a file in /proc or /sys that has this text. */
int vfs_seal_kernel_file(const char *path, const void *text, size_t size, struct host_fd *out);
/* Whether a guest's descriptor is one of those; and then its path. */
bool vfs_name_kernel_file(const struct vfs_caller *caller, int fd, char out[PATH_MAX]);

/* Opens a program for the loader. Release `*node`, which is NULL for a memfd. */
int vfs_open_program(const struct vfs_caller *caller, struct vfs_path path, struct host_fd *out,
		     struct node **node);
/* Returns the mode of a program that is open. */
mode_t vfs_program_owner(struct node *node, struct owner *out);
/* Until a program is released, opening it for writing gives ETXTBSY. */
void vfs_program_release(struct node *node);

/*
 * For a descriptor that the VFS has opened: its path, or "" if it has none. Returns whether it is a
 * file of the host's, whose content no guest can change.
 */
bool vfs_describe_opened(struct host_fd file, char path[PATH_MAX]);

/* The flags that a descriptor was opened with, O_CLOEXEC included. */
int vfs_descriptor_flags(const struct vfs_caller *caller, int fd);

/* Reading. */
int vfs_stat(const struct vfs_caller *caller, struct vfs_path path, struct statx *out);
int vfs_statfs(const struct vfs_caller *caller, struct vfs_path path, struct statfs *out);
int vfs_access(const struct vfs_caller *caller, struct vfs_path path, int mode);
/* Returns the length. */
int vfs_readlink(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX]);
/* Returns the length. */
int vfs_getcwd(const struct vfs_caller *caller, char out[PATH_MAX]);
/* The path, with links resolved, of a socket file of the host's. Returns the length. */
int vfs_host_socket(const struct vfs_caller *caller, struct vfs_path path, char out[PATH_MAX]);
int vfs_chdir(const struct vfs_caller *caller, struct vfs_path path);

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

/* fallocate(2). What is no file of the tree, such as a memfd, gets at most `external_room` bytes.
 */
int vfs_fallocate(const struct vfs_caller *caller, int fd, struct vfs_extent extent,
		  uint64_t external_room);

/* Makes every name durable; the caller then syncs the file's own data. */
int vfs_sync(void);
/* Makes the data of every file durable too. */
int vfs_sync_all(void);
/* To be called before ftruncate(2) reaches the kernel. */
void vfs_note_truncation(const struct vfs_caller *caller, int fd, uint64_t length);

/* Extended attributes. Those that read append to `out`. */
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

/* Locks. None reaches the kernel through a guest's descriptor. */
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
/* Serves the request of protocol/lock_lease.h. */
int vfs_lock_lease(const struct vfs_caller *caller, int fd, struct host_fd *out);
/* Appends a `struct lock_fact` for each lock. */
void vfs_list_locks(struct wire_writer *out);
/* Call when a process has ended, before its id can be used again. */
void vfs_process_ended(pid_t pid);

/* inotify. The descriptor is a fresh one. */
int vfs_inotify_create(bool nonblocking, struct host_fd *out);
/* Returns the watch's number. */
int vfs_watch_add(const struct vfs_caller *caller, int fd, struct vfs_path path, uint32_t mask);
/* False too if the descriptor is no inotify instance. */
bool vfs_inotify_has_events(const struct vfs_caller *caller, int fd);
int vfs_watch_remove(const struct vfs_caller *caller, int fd, int number);
