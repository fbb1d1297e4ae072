/*
 * The sandbox's file tree: the host's files, read-only, under a scratch layer. It knows nothing of
 * seccomp or ptrace; what it must learn about guests it asks through `struct vfs_guests`. A process
 * has one VFS at a time.
 *
 * Calls may run in many threads at once, and never block on another guest: one that would returns
 * VFS_WAIT.
 *
 * Each folder uses only those that come after it here:
 *
 *   calls/              the file calls of guests
 *   (the top)           the resolver, permissions, the view, reclaiming memory, start and finish
 *   locks/ proc/ dev/   file locks, /proc/PID, devices and terminals
 *   overlay/            changes, copy-up, the journal, backing files and their limits
 *   inotify/            guests' watches
 *   lower/              the host's side: look-ups, listings, their expiry, withheld files
 *   tree/               nodes and entries, descriptors' identities, the look-up cache
 *   api/                the declarations that the rest of the supervisor uses
 */
#pragma once

#include "protocol/inherited.h"
#include "protocol/view.h"
#include "vfs/api/calls.h"
#include "vfs/api/events.h"
#include "vfs/api/stale_fds.h"
#include "vfs/api/usage.h"

struct vfs_options {
	const struct view *view; /* from view_complete(); its parts must outlive the VFS */
	struct host_fd scratch;
	struct host_fd frozen;	       /* or none; borrowed for the life of the VFS */
	const uint32_t *frozen_frames; /* see protocol/plan.h; may be NULL */
	bool keep;
	bool no_file_pool;
	const struct credentials *credentials; /* the first ones; they must outlive the VFS */
	const struct vfs_guests *guests;
	const struct inherited *inherited; /* INHERITED_COUNT of them; they must outlive the VFS */
	/* Borrowed for the life of the VFS; either may be none. */
	struct host_fd terminals; /* see protocol/terminals.h */
	struct host_fd verdicts;  /* see protocol/verdicts.h */
	/* How much the tree may grow by before memory is reclaimed; 0 for the default. */
	size_t cache_bytes;
	/* Of the scratch layer; 0 for no limit. */
	uint64_t most_bytes;
	uint64_t most_inodes;
};

struct vfs_failure {
	bool in_scratch;
	const char *path; /* the part of the view, otherwise */
};

int vfs_create(const struct vfs_options *options, struct vfs_failure *failure);
/* After the last call: drops what no name leads to, and completes the journal. */
int vfs_finish(bool *target_changed);

/*
 * Holds up every call, with the journal complete, until the same thread calls vfs_resume(). Another
 * process may replace the journal meanwhile, and use PAUSE_IDS ids and backing numbers from
 * `*first_id` on. After a failure, -ENOENT if there is no journal, nothing is held up.
 */
int vfs_pause(uint64_t *first_id);

/* See vfs/overlay/reload.h. After a failure calls stay held up, and the process must end. */
int vfs_resume(unsigned words);

/*
 * Adds the parts of `more`, and takes its deny rules and `socket`: see protocol/granted.h. `more`
 * must outlive the VFS. Gives -EEXIST if a guest's change is in the way, and -EAGAIN if calls kept
 * it waiting.
 */
int vfs_widen(const struct view *more, struct host_fd *socket);
