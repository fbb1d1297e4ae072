/* Making sockets, and the calls that are alike for every kind. */
#include <sys/random.h>
#include <sys/resource.h>

#include "netstack-shim/bindings.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/datagram.h"
#include "netstack-shim/egress_client.h"
#include "netstack-shim/events.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/netlink.h"

enum {
	TYPE_BITS = 0xf
};

int net_init(const struct net_options *options)
{
	static struct vfs_guests guests;
	struct rlimit descriptors;
	uint64_t random[2];

	if (getrandom(random, sizeof(random), 0) < 0 || getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
		return last_error();
	guests = *options->guests;
	call_init(&guests);
	/* A third of the descriptors is left for the VFS. */
	sockets_init(random[0], descriptors.rlim_cur / 3 * 2);
	bindings_init(random[0], (uint16_t)random[1]);
	egress_client_init(options->uplink);

	int err = gc_init(&guests, options->proc);

	return err < 0 ? err : events_init(options->uplink);
}

static int normalize_ip(struct net_kind *kind)
{
	int usual = kind->type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;

	if (kind->type == SOCK_RAW || kind->type == SOCK_PACKET)
		return -EPERM;
	if (kind->type != SOCK_STREAM && kind->type != SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	/* What Linux tells a user who is not allowed to ping. */
	if (kind->type == SOCK_DGRAM &&
	    kind->protocol == (kind->family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		return -EACCES;
	if (kind->protocol != 0 && kind->protocol != usual)
		return -EPROTONOSUPPORT;
	kind->protocol = usual;
	return 0;
}

static int normalize_local(struct net_kind *kind)
{
	if (kind->protocol != 0 && kind->protocol != PF_UNIX)
		return -EPROTONOSUPPORT;
	kind->protocol = 0;
	if (kind->type == SOCK_RAW)
		kind->type = SOCK_DGRAM;
	return kind->type == SOCK_STREAM || kind->type == SOCK_SEQPACKET || kind->type == SOCK_DGRAM
		       ? 0
		       : -ESOCKTNOSUPPORT;
}

/* Refuses what guests cannot have, and gives the rest as getsockopt(2) would report it. */
static int normalize_kind(struct net_kind *kind)
{
	if (kind->type & ~(TYPE_BITS | SOCK_NONBLOCK | SOCK_CLOEXEC))
		return -EINVAL;
	kind->type &= TYPE_BITS;
	if (kind->type > SOCK_PACKET)
		return -EINVAL;
	switch (kind->family) {
	case AF_INET:
	case AF_INET6:
		return normalize_ip(kind);
	case AF_UNIX:
		return normalize_local(kind);
	case AF_NETLINK:
		if (kind->type != SOCK_RAW && kind->type != SOCK_DGRAM)
			return -ESOCKTNOSUPPORT;
		return kind->protocol == NETLINK_ROUTE || kind->protocol == NETLINK_SOCK_DIAG
			       ? 0
			       : -EPROTONOSUPPORT;
	case AF_PACKET:
		return -EPERM;
	default:
		return -EAFNOSUPPORT;
	}
}

static int prepare(struct call *call, struct socket *socket, int flags)
{
	socket_note_user(socket, call->task->pid, call->caller.program);
	if (flags & SOCK_NONBLOCK)
		fcntl(socket->near.raw, F_SETFL, O_NONBLOCK);
	events_expect_closes();
	if (!socket_has_datagrams(socket))
		return 0;

	int err = events_watch_far(socket);

	return err < 0 ? err : events_watch_shutdown(socket);
}

int net_socket(struct net_caller caller, struct net_kind kind, struct net_taker taker)
{
	scoped_call call = call_begin(caller);
	const int flags = kind.type;
	struct socket *socket;
	int err = normalize_kind(&kind);

	if (err == 0)
		err = gc_make_room();
	if (err == 0)
		err = socket_open(kind, &socket);
	if (err != 0)
		return err;
	/* After a failure no guest has it, and the next scan finds that. */
	err = prepare(&call, socket, flags);
	return err < 0 ? err : call_hand_over(&call, socket, taker);
}

/* The kernel carries its messages. The record is there to tell its type. */
static int record_pair_end(struct call *call, struct net_kind kind, struct host_fd end)
{
	struct socket *socket;
	int err = socket_create(kind, end, &socket);

	if (err != 0)
		return err;
	socket->state = SOCKET_CONNECTED;
	socket->peer = socket->name;
	socket->peer_pid = call->task->pid;
	return 0;
}

int net_socket_pair(struct net_caller caller, struct net_kind kind, struct host_fd *first,
		    struct host_fd *second)
{
	scoped_call call = call_begin(caller);
	scoped_fd one = HOST_FD_NONE;
	scoped_fd other = HOST_FD_NONE;
	const int flags = kind.type;
	int err = normalize_kind(&kind);

	if (err == 0)
		err = kind.family == AF_UNIX ? gc_make_room() : -EOPNOTSUPP;
	if (err == 0)
		err = native_pair(kind, flags & SOCK_NONBLOCK, &one, &other);
	if (err == 0)
		err = record_pair_end(&call, kind, one);
	if (err == 0)
		err = record_pair_end(&call, kind, other);
	if (err < 0)
		return err;
	*first = host_fd_move(&one);
	*second = host_fd_move(&other);
	return 0;
}

int net_bind(struct net_caller caller, int fd, const struct net_address *address)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err < 0)
		return err == CALL_CONTINUE ? -EINVAL : err;
	if (call_renew_if_failed(&call, socket) < 0 || !socket->held ||
	    socket->state == SOCKET_FAILED)
		return -EINVAL;
	return socket->kind.family == AF_NETLINK ? netlink_bind(socket, address)
						 : bindings_bind(&call, socket, address);
}

int net_connect(struct net_caller caller, int fd, const struct net_address *address)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err < 0)
		return err == CALL_CONTINUE ? -EISCONN : err;
	return socket_has_datagrams(socket) ? datagram_connect(&call, socket, address)
					    : connect_stream(&call, socket, address);
}

/* A socket with no record has no name, so that of an inherited one does not show. */
int net_get_name(struct net_caller caller, int fd, bool of_peer, struct net_address *out)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err == CALL_CONTINUE)
		*out = address_unnamed(AF_UNIX);
	if (err < 0)
		return err == CALL_CONTINUE ? 0 : err;
	connect_catch_up(socket);
	if (of_peer && socket->kind.family == AF_NETLINK)
		*out = address_unnamed(AF_NETLINK);
	else if (of_peer && socket->state != SOCKET_CONNECTED)
		return -ENOTCONN;
	else
		*out = of_peer ? socket->peer : socket->name;
	return 0;
}

void net_note_passing(struct net_caller caller, int fd)
{
	scoped_call call = call_preview(caller);
	struct socket *socket;

	if (!LIST_EMPTY(&socket_table()->held) && call_find(&call, fd, &socket) == 0)
		socket->passed = true;
}
