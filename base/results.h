/*
 * Every result of a call that is neither a value nor an errno. An errno is at most 4095, so a
 * function can return one of these where it would return a negative errno. No program sees them.
 */
#pragma once

#include <stdbool.h>

/* With these the kernel marks a call to be made again; see include/linux/errno.h in its source. */
enum {
	RESTART_UNLESS_HANDLER_FORBIDS = -512, /* ERESTARTSYS */
	RESTART_ALWAYS = -513,		       /* ERESTARTNOINTR */
	RESTART_UNLESS_HANDLED = -514,	       /* ERESTARTNOHAND */
	RESTART_WITH_TIME_LEFT = -516,	       /* ERESTART_RESTARTBLOCK */
};

static inline bool result_is_restart(long result)
{
	return result <= RESTART_UNLESS_HANDLER_FORBIDS && result >= RESTART_WITH_TIME_LEFT;
}

/* The call would block. The caller's `struct vfs_wait` says when to make it again. */
#define VFS_WAIT (-4096)

/* The kernel is to run the guest's call. The table must say CONTINUE for that call. */
#define CALL_CONTINUE (-4097)

/*
 * A file has been copied up while guests still have the host's file open. Replace those
 * descriptors, and make the call again.
 */
#define VFS_STALE_FDS (-4098)

/* The call has been left to the tracer, which will give its result. */
#define CALL_DEFERRED (-4099)

/* The look-up cache does not know the answer, so the guest's stub must make the call. */
#define STUB_NO_ANSWER (-4100)
