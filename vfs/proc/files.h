/* The files in /proc/PID. Those that would show the host or the supervisor are written anew. */
#pragma once

#include "vfs/proc/text.h"

enum proc_kind {
	PROC_NONE,
	PROC_SELF,
	PROC_THREAD_SELF,
	PROC_PROCESS,
	PROC_THREAD,
	PROC_THREADS,
	PROC_DESCRIPTORS, /* must come just before the kind of its entries */
	PROC_DESCRIPTOR,
	PROC_DESCRIPTIONS, /* must come just before the kind of its entries */
	PROC_DESCRIPTION,
	PROC_CWD,
	PROC_EXE,
	PROC_ROOT,
	PROC_FILE,    /* `number` says which of the view's `task_files` */
	PROC_OF_VIEW, /* `number` says which of the view's parts */
};

/* What a node below /proc stands for. */
struct proc_address {
	enum proc_kind kind;
	pid_t tid;
	int number;
};

/* For a regular file whose `proc` is set. Its result is as that of vfs_open(). */
int proc_open(struct node *node, struct host_fd *out);

/* Of all these files only a thread's name and a score for the OOM killer can be written. */
bool proc_is_writable(const struct node *node);
int proc_open_to_write(const struct vfs_caller *caller, struct node *node, struct host_fd *out);
