/*
 * inotify. Guests' changes of names and metadata are reported where the VFS makes them. What it
 * does not see, the writes to backing files and the host's edits, comes from one inotify instance
 * of the kernel's. A watch belongs to a node, so it outlasts copy-up.
 *
 * Lock order: `vfs.changes`; the watches; a directory or a node.
 */
#pragma once

#include <sys/inotify.h>

#include "vfs/tree/tree.h"

/* Past the first, ENOSPC; past the second, EMFILE. */
enum {
	WATCH_LIMIT = 1 << 17,
	WATCHER_LIMIT = 128,
};

struct watches {
	pthread_mutex_t lock;
	atomic_size_t count;
	struct watcher *watchers;
	size_t watcher_count;
	size_t queued_bytes;
	uint32_t last_cookie;

	atomic_int bell; /* an epoll set of the next, and of the watchers; -1 at first */
	struct host_fd kernel;
	int of_scratch;	       /* the kernel's watch on the backing files, or 0 */
	struct id_map of_host; /* the kernel's watch -> node */
	struct node *leaving;  /* a watched file that the host is moving */
	uint32_t leaving_cookie;
	bool has_arrived; /* in a directory of the view */
};

int watches_create(struct vfs *vfs);
void watches_destroy(struct vfs *vfs);

/* Reports what the kernel has seen so far, so that it comes before the next change. */
void watch_catch_up(struct vfs *vfs);

/* Each follows a change that has been made. */
void watch_note_file(struct vfs *vfs, struct node *node, uint32_t event);
void watch_note_added(struct vfs *vfs, struct entry *entry, struct node *node);
void watch_note_move(struct vfs *vfs, struct entry *from, struct entry *to, struct node *node);
/* A file has lost a name, which may have been its last. `entry` is NULL if another has it now. */
void watch_note_removed(struct vfs *vfs, struct entry *entry, struct node *node);

/* The rest is between the watch_*.c files, with the lock held. */

struct watch_event {
	uint32_t mask;
	uint32_t cookie;
	const char *name; /* NULL: of the watched file itself */
};

void watch_report(struct vfs *vfs, struct node *watched, struct watch_event event);
/* To the file's own watches, and to those of its directory. */
void watch_report_file(struct vfs *vfs, struct node *node, uint32_t event);
void watch_report_gone(struct vfs *vfs, struct node *node);
void watch_report_overflow(struct vfs *vfs);

int watch_sources_open(struct vfs *vfs);
int watch_sources_add(struct vfs *vfs, struct node *node, uint32_t mask);
/* After the node's last watch has gone. */
void watch_sources_remove(struct vfs *vfs, struct node *node);
void watch_sources_read(struct vfs *vfs);
