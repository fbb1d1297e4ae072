#include "netstack-shim/call.h"

#include <sys/time.h>

#include "base/monotonic.h"
#include "netstack-shim/gc.h"

enum {
	WAIT_WORDS = 256
};

/* A task sleeps on the word that the socket's inode picks. The words outlive the sockets. */
static atomic_uint words[WAIT_WORDS];
static bool is_awaited[WAIT_WORDS];

struct call call_preview(struct net_caller caller, long fd)
{
	const struct vfs_wait *wait = caller.task->wait;
	const bool waited_here = (uintptr_t)wait->word - (uintptr_t)words < sizeof(words);
	struct call call = {caller.task, caller, .deadline = waited_here ? wait->deadline : 0};

	lock_take(&sockets_lock);
	if (fd != NO_DESCRIPTOR)
		call.error = gc_locate(caller.task->tid, (int)fd, &call.socket);
	return call;
}

struct call call_begin(struct net_caller caller, long fd)
{
	const struct call call = call_preview(caller, fd);

	caller.task->wait->deadline = 0;
	return call;
}

void call_end(UNUSED struct call *call)
{
	gc_sweep();
	lock_release(&sockets_lock);
}

int call_renew_if_failed(struct call *call, struct socket *socket)
{
	if (socket->state != SOCKET_FAILED || !socket->held || !socket_is_ip(socket))
		return 0;

	const int err = socket_renew(socket);

	socket_note_user(socket, call->task, call->caller.program);
	return err < 0 ? err
		       : call->caller.replace(call->caller.self, socket->holder_fd, socket->near);
}

static int64_t timeout_ms(const struct socket *socket, int option)
{
	struct timeval timeout = {0};

	getsockopt(socket->near.raw, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof(timeout)});
	if (!timerisset(&timeout) || timeout.tv_sec > INT32_MAX / 1000 - 1)
		return 0;
	return timeout.tv_sec * 1000 + timeout.tv_usec / 1000 + 2;
}

static int wait_for(struct call *call, const struct socket *awaited, struct vfs_wait wait)
{
	is_awaited[awaited->inode % WAIT_WORDS] = true;
	wait.word = &words[awaited->inode % WAIT_WORDS];
	wait.seen = *wait.word;
	wait.fifo_end = HOST_FD_NONE;
	vfs_wait_cancel(call->task->wait);
	*call->task->wait = wait;
	return VFS_WAIT;
}

void call_wake(const struct socket *awaited)
{
	size_t slot = awaited->inode % WAIT_WORDS;

	if (!is_awaited[slot])
		return;
	is_awaited[slot] = false;
	words[slot]++;
	net.guests.wake();
}

int call_wait(struct call *call, struct socket *socket, struct socket *awaited, int timeout_option)
{
	if (!socket_blocks(socket))
		return -EAGAIN;

	const int64_t now = (int64_t)precise_ms();
	const int64_t left =
		call->deadline ? call->deadline - now : timeout_ms(socket, timeout_option);

	if (call->deadline && left <= 0)
		return -EAGAIN;
	return wait_for(call, awaited,
			(struct vfs_wait){.retry_ms = (unsigned)left,
					  .no_restart = left != 0,
					  .deadline = left ? now + left : 0});
}

int call_wait_briefly(struct call *call, struct socket *awaited, unsigned retry_ms)
{
	return wait_for(call, awaited, (struct vfs_wait){.retry_ms = retry_ms, .unseen = true});
}

int call_hand_over(struct call *call, struct socket *socket, struct net_taker taker)
{
	const struct net_address peer = socket->peer;
	const struct host_fd near = socket->near;
	const uint64_t inode = socket->inode;

	/* Nothing closes the near end before a guest has it. */
	socket->in_handover = true;
	lock_release(&sockets_lock);

	int fd = taker.take(taker.self, near, peer.length ? &peer : NULL);

	lock_take(&sockets_lock);
	socket = socket_find(inode);
	if (socket) {
		socket->in_handover = false;
		socket->holder_tid = call->task->tid;
		socket->holder_fd = fd;
	}
	return fd;
}
