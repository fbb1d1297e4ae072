/* Who makes a call, and what it waits for. */
#pragma once

#include <stdatomic.h>

#include "base/results.h"
#include "vfs/api/guests.h"

struct vfs_context; /* a working directory and a umask, shared under CLONE_FS */

struct vfs_context *vfs_context_create(mode_t umask);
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
	bool has_asked_tracer; /* the lock call has been given VFS_STALE_FDS once */
	int64_t deadline;      /* for the waiter's own use */
	int detail;	       /* for the waiter's own use */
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
	struct vfs_context *context;
	struct vfs_wait *wait;
	pid_t pid;
	pid_t tid;
	struct node *program; /* NULL for a memfd, and before the first exec */
	/* They never change and are never freed. NULL stands for the first ones. */
	const struct credentials *_Atomic credentials;
	bool as_real_user; /* as access(2) checks */
};

/* `caller` may be NULL, for those that every command starts with. */
const struct credentials *vfs_credentials_of(const struct vfs_caller *caller);
/* Whether commands start as root. Otherwise all guests have the operator's ids, for good. */
bool vfs_users_can_change(void);
/* Whether they have the ids and the effective capabilities that the look-up cache answers for. */
bool vfs_acts_as_first(const struct credentials *credentials);
