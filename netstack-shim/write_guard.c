#include "netstack-shim/write_guard.h"

#include <signal.h>

#include "netstack-shim/filler.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/interfaces.h"

/* The error that any write gets on Linux, and would not get from the pair; or 0. */
static int refusal_of(const struct socket *socket)
{
	if (!socket->held || socket->kind.family == AF_NETLINK)
		return 0;
	if (socket->state == SOCKET_UNCONNECTED && socket_is_ip(socket))
		return socket_has_datagrams(socket) ? -EDESTADDRREQ : -EPIPE;
	if (socket->state == SOCKET_UNCONNECTED)
		return -ENOTCONN;
	if (!socket_has_datagrams(socket))
		return 0;
	if (!socket_is_ip(socket))
		return socket_find(socket->datagrams.peer) ? 0 : -ECONNREFUSED;

	const struct in6_addr peer = address_endpoint(&socket->peer).address;

	return host_is_own(peer) || host_is_group(peer) ? 0 : -ENETUNREACH;
}

/* The owner goes first, or it could get SIGIO. O_ASYNC goes when the next holder sets its flags. */
void write_guard_lift(struct socket *socket)
{
	if (socket->guard.owner == 0)
		return;
	fcntl(socket->far.raw, F_SETOWN, 0);
	fcntl(socket->far.raw, F_SETSIG, 0);
	socket->guard.owner = 0;
}

void write_guard_update(struct socket *socket)
{
	const pid_t owner = socket->guard.is_shared ? -socket->pid : socket->pid;

	/* A full far end signals again when it has room. A message with rights is no mistake. */
	if (refusal_of(socket) == 0 || socket->datagrams.full || socket->datagrams.rights_target) {
		write_guard_lift(socket);
	} else if (socket->guard.owner != owner) {
		fcntl(socket->far.raw, F_SETSIG, SIGCONT);
		fcntl(socket->far.raw, F_SETFL, O_ASYNC);
		net.hooks.set_owner(socket->far, socket->pid, socket->guard.is_shared);
		socket->guard.owner = owner;
	}
}

void write_guard_share(struct socket *socket)
{
	socket->guard.is_shared = true;
	write_guard_update(socket);
}

void net_note_fork(pid_t parent)
{
	struct socket *each;

	scoped_lock(&sockets_lock);
	LIST_FOREACH(each, &socket_table()->held, link) {
		if (each->pid == parent)
			write_guard_share(each);
	}
}

int net_refuse_write(pid_t tid, int fd)
{
	struct socket *socket = NULL;

	scoped_lock(&sockets_lock);
	if (gc_locate(tid, fd, &socket) < 0 || !socket || refusal_of(socket) == 0)
		return 0;
	/* A datagram is dropped when it is forwarded. */
	if (!socket_has_datagrams(socket)) {
		socket->filler_bytes = native_unread(socket->far);
		filler_remove(socket);
	}
	return refusal_of(socket);
}
