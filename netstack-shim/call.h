/* A guest's call on a socket. It holds the lock to the end of the enclosing block. */
#pragma once

#include "netstack-shim/sockets.h"
#include <limits.h>

struct call {
	const struct vfs_caller *task;
	struct net_caller caller;
	int64_t deadline; /* from when it was last made and had to wait, or 0 */
	/* NULL after an error, and for a socket with no record: a guest's own pair, or an inherited
	 * one. */
	struct socket *socket;
	int error;
};

/* Each looks up the socket of the guest's descriptor `fd`, unless that is NO_DESCRIPTOR. */
struct call call_begin(struct net_caller caller, long fd);
/* For a first look, which the call itself follows. */
struct call call_preview(struct net_caller caller, long fd);
void call_end(struct call *call);
#define scoped_call __attribute__((cleanup(call_end))) struct call
#define NO_DESCRIPTOR LONG_MIN

/* Linux lets a TCP socket be used again after a failure. Its other descriptors are left behind. */
int call_renew_if_failed(struct call *call, struct socket *socket);

/*
 * For a call on `socket` that cannot go on until `awaited` changes. Returns VFS_WAIT, or -EAGAIN if
 * the socket does not block, or the time in `timeout_option` is up.
 */
int call_wait(struct call *call, struct socket *socket, struct socket *awaited, int timeout_option);
/* Waits even if the socket does not block, and through signals. For what is sure to come soon. */
int call_wait_briefly(struct call *call, struct socket *awaited, unsigned retry_ms);
/* Has the calls that wait for `awaited` made again. */
void call_wake(const struct socket *awaited);
/* Runs the taker on the near end. The lock is let go meanwhile, so every pointer goes stale. */
int call_hand_over(struct call *call, struct socket *socket, struct net_taker taker);
