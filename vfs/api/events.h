/* What the VFS needs of its owner's event loop, and the events in a task's life that concern it. */
#pragma once

#include "protocol/loader.h"
#include "protocol/open_ahead.h"
#include "vfs/api/calls.h"
#include "vfs/api/guests.h"

/* Call before a new task runs, since an earlier one may have had its id. */
void vfs_task_begins(pid_t tid);

/* Call at each exec. vfs/lower/freshness.h says how guests come to see the host's edits. */
void vfs_expire_unwatched(void);
/* Call before each command of `cordon exec`. */
void vfs_expire_all(void);
/* Returns the milliseconds within which to call it again, or -1: then `wake` announces the need. */
int vfs_host_edits_tick(void);
/* Call vfs_host_edits_read() whenever this is readable. It may be none, and a tick may close it. */
struct host_fd vfs_host_edits_fd(void);
void vfs_host_edits_read(void);

/*
 * Keeps guests' locks on the host's files within their time. It returns as vfs_host_edits_tick()
 * does, and sets `*is_stale` when descriptors have become stale and must be replaced.
 */
int vfs_locks_tick(bool *is_stale);

/* Call vfs_inotify_dispatch() whenever this is readable. It is none until `wake` announces it. */
struct host_fd vfs_inotify_fd(void);
void vfs_inotify_dispatch(void);

/* The look-up cache that guests read; see protocol/lookup_cache.h. The descriptor is a fresh one.
 */
int vfs_lookup_cache_open(struct host_fd *out);
/* These serve protocol/open_ahead.h. `out` gets the guest's end. */
int vfs_channel_open(bool for_start, uint64_t *inode, struct host_fd *out);
int vfs_channel_send(uint64_t channel, struct host_fd file);
/* `sibling` and `names`, which ends with a NUL, are the copies of the request's. */
int vfs_open_ahead(const struct vfs_caller *caller, const struct open_ahead_request *request,
		   const char *sibling, const char *names);
/* Begins a new program's plan. Returns whether its stub can start with the program. */
bool vfs_plan_stub(const struct vfs_caller *caller, struct stub_plan *plan);
/* Then sends it the cache, and the files that it will need first. */
void vfs_start_stub(const struct vfs_caller *caller, struct stub_plan *plan, uint64_t channel);
/*
 * A shell's builtins begin with no exec, so it must not read the look-up cache, where it could be
 * ahead of an event. `program` is a held one, or NULL.
 */
bool vfs_program_is_shell(const struct node *program);
