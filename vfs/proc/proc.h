/* /proc/PID, for the sandbox's own tasks. The host-wide files in /proc are parts of the view. */
#pragma once

#include "vfs/lower/listing.h"
#include "vfs/resolve.h"

enum proc_kind {
	PROC_NONE,
	PROC_SELF,
	PROC_THREAD_SELF,
	PROC_PROCESS,
	PROC_THREAD,
	PROC_THREADS,
	PROC_DESCRIPTORS, /* each of these two directories is followed by the kind of its entries */
	PROC_DESCRIPTOR,
	PROC_DESCRIPTIONS,
	PROC_DESCRIPTION,
	PROC_CWD,
	PROC_EXE,
	PROC_ROOT,
	PROC_FILE, /* `number` says which of proc_files[] */
};

static inline bool proc_owns(const struct node *node)
{
	return node->proc.kind != PROC_NONE;
}

/* The caller holds the directory's lock. */
int proc_refresh(struct vfs *vfs, struct entry *entry);
int proc_list(struct vfs *vfs, struct node *directory, struct name_visitor visitor);

/* These links have no fixed text, and lead straight to a file. */
int proc_follow(const struct vfs_caller *caller, struct node *link, struct place *place);
int proc_readlink(const struct vfs_caller *caller, struct node *link, char out[PATH_MAX]);

struct proc_file {
	const char *name;
	mode_t mode;
	bool of_init_too; /* and of zombies */
	/* NULL if the host's own file says nothing that it should not. */
	int (*write)(struct vfs *vfs, const struct node *node, struct wire_writer *out);
};

extern const struct proc_file proc_files[];
extern const size_t proc_file_count;

/* Of all these files only a thread's name can be written, and only from its own process. */
bool proc_is_thread_name(const struct node *node);
int proc_open_to_rename(const struct vfs_caller *caller, struct node *node, struct host_fd *out);
int proc_open(struct vfs *vfs, struct node *node, struct host_fd *out);
/* 0 if the task has none. */
dev_t proc_controlling_terminal(struct vfs *vfs, pid_t tid);
