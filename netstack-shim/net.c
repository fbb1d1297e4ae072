/* Making sockets, and the calls that are alike for every kind. */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "netstack-shim/gc.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/datagram.h"
#include "netstack-shim/events.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/netlink.h"

enum {
	TYPE_BITS = 0xf
};

static int set_up(struct net *net)
{
	struct rlimit descriptors;
	uint64_t random[2];

	if (getrandom(random, sizeof(random), 0) < 0 || getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
		return last_error();
	net->sockets.seed = net->names.seed = random[0];
	net->next_port = (uint16_t)random[1];
	/* The rest is for the VFS. */
	net->descriptor_limit = descriptors.rlim_cur / 3 * 2;
	net->census_at = CENSUS_LEAST_GROWTH;

	int err = host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &net->roll);

	return err < 0 ? err : events_create(net);
}

int net_create(const struct net_options *options, struct net **out)
{
	struct net *net = malloc(sizeof(*net));

	if (!net)
		return -ENOMEM;
	*net = (struct net){.lock = PTHREAD_MUTEX_INITIALIZER,
			    .guests = *options->guests,
			    .proc = options->proc,
			    .uplink = options->uplink,
			    .roll = HOST_FD_NONE,
			    .events = HOST_FD_NONE,
			    .bell = HOST_FD_NONE};

	int err = set_up(net);

	if (err < 0)
		net_destroy(net);
	else
		*out = net;
	return err;
}

void net_destroy(struct net *net)
{
	while (!LIST_EMPTY(&net->held))
		socket_free(net, LIST_FIRST(&net->held));
	while (!LIST_EMPTY(&net->given))
		socket_free(net, LIST_FIRST(&net->given));
	id_map_free(&net->sockets);
	id_map_free(&net->names);
	host_fd_close(&net->roll);
	host_fd_close(&net->events);
	host_fd_close(&net->bell);
	free(net);
}

static int settle_ip(struct net_kind *kind)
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

static int settle_local(struct net_kind *kind)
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
static int settle(struct net_kind *kind)
{
	if (kind->type & ~(TYPE_BITS | SOCK_NONBLOCK | SOCK_CLOEXEC))
		return -EINVAL;
	kind->type &= TYPE_BITS;
	if (kind->type > SOCK_PACKET)
		return -EINVAL;
	switch (kind->family) {
	case AF_INET:
	case AF_INET6:
		return settle_ip(kind);
	case AF_UNIX:
		return settle_local(kind);
	case AF_NETLINK:
		if (kind->type != SOCK_RAW && kind->type != SOCK_DGRAM)
			return -ESOCKTNOSUPPORT;
		return kind->protocol == NETLINK_ROUTE ? 0 : -EPROTONOSUPPORT;
	case AF_PACKET:
		return -EPERM;
	default:
		return -EAFNOSUPPORT;
	}
}

static int prepare(struct call *call, struct socket *socket, int flags)
{
	socket->pid = call->task->pid;
	if (flags & SOCK_NONBLOCK)
		fcntl(socket->near.raw, F_SETFL, O_NONBLOCK);
	events_expect_closes(call->net);
	if (!socket_has_datagrams(socket))
		return 0;
	if (socket_is_ip(socket))
		socket->program = strdup(call->program);

	int err = events_watch_far(call->net, socket);

	return err < 0 ? err : events_watch_shutdown(call->net, socket);
}

int net_socket(struct net_caller caller, struct net_kind kind, struct net_taker taker)
{
	scoped_call call = call_begin(caller);
	const int flags = kind.type;
	struct socket *socket;
	int err = settle(&kind);

	if (err == 0)
		err = census_make_room(call.net);
	if (err == 0)
		err = socket_open(call.net, kind, &socket);
	if (err != 0)
		return err;
	/* After a failure no guest has it, and the next census finds that. */
	err = prepare(&call, socket, flags);
	return err < 0 ? err : call_hand_over(&call, socket, taker);
}

/* The kernel carries its messages. The record is there to tell its type. */
static int record_pair_end(struct call *call, struct net_kind kind, int flags, struct host_fd end)
{
	scoped_fd copy = HOST_FD_NONE;
	struct socket *socket;
	int err = host_fd_duplicate(end, &copy);

	if (err == 0)
		err = socket_create(call->net, kind, &copy, &socket);
	if (err != 0)
		return err;
	if (flags & SOCK_NONBLOCK)
		fcntl(end.raw, F_SETFL, O_NONBLOCK);
	socket->state = SOCKET_CONNECTED;
	socket->peer = socket->name;
	socket->peer_pid = call->task->pid;
	socket_let_go(call->net, socket);
	return 0;
}

int net_socket_pair(struct net_caller caller, struct net_kind kind, struct host_fd *first,
		    struct host_fd *second)
{
	scoped_call call = call_begin(caller);
	scoped_fd one = HOST_FD_NONE;
	scoped_fd other = HOST_FD_NONE;
	const int flags = kind.type;
	int err = settle(&kind);

	if (err == 0)
		err = kind.family == AF_UNIX ? census_make_room(call.net) : -EOPNOTSUPP;
	if (err == 0)
		err = native_pair(kind, &one, &other);
	if (err == 0)
		err = record_pair_end(&call, kind, flags, one);
	if (err == 0)
		err = record_pair_end(&call, kind, flags, other);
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
	if (!socket->held || socket->state == SOCKET_FAILED)
		return -EINVAL;
	return socket->kind.family == AF_NETLINK ? netlink_bind(socket, address)
						 : names_bind(&call, socket, address);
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
static int get_name(struct net_caller caller, int fd, bool of_peer, struct net_address *out)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err == CALL_CONTINUE)
		*out = address_unnamed(AF_UNIX);
	if (err < 0)
		return err == CALL_CONTINUE ? 0 : err;
	connect_catch_up(call.net, socket);
	if (of_peer && socket->kind.family == AF_NETLINK)
		*out = address_unnamed(AF_NETLINK);
	else if (of_peer && socket->state != SOCKET_CONNECTED)
		return -ENOTCONN;
	else
		*out = of_peer ? socket->peer : socket->name;
	return 0;
}

int net_own_name(struct net_caller caller, int fd, struct net_address *out)
{
	return get_name(caller, fd, false, out);
}

int net_peer_name(struct net_caller caller, int fd, struct net_address *out)
{
	return get_name(caller, fd, true, out);
}

void net_note_passing(struct net_caller caller, int fd)
{
	scoped_call call = call_preview(caller);
	struct socket *socket;

	if (!LIST_EMPTY(&call.net->held) && call_find(&call, fd, &socket) == 0)
		socket->passed = true;
}
