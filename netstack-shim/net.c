/* Making sockets, and the calls that are alike for every kind. */
#include <sys/random.h>
#include <sys/resource.h>

#include "netstack-shim/bindings.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/datagram.h"
#include "netstack-shim/events.h"
#include "netstack-shim/facts.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/netlink.h"
#include "netstack-shim/write_guard.h"

int net_init(const struct net_options *options)
{
	struct rlimit files;

	net = (struct net_setup){*options->guests, options->proc, options->uplink,
				 .hooks = options->hooks};
	if (getrandom(&net.random, sizeof(net.random), 0) < 0 ||
	    getrlimit(RLIMIT_NOFILE, &files) < 0)
		return last_error();
	/* A third of the descriptors is left for the VFS. */
	net.descriptor_limit = files.rlim_cur / 3 * 2;
	return gc_init() ?: events_init();
}

/* Gives the kind as getsockopt(2) would report it. The emulator judges all but the usual ones. */
static int normalize_kind(struct net_kind *kind)
{
	const bool is_ip = kind->family == AF_INET || kind->family == AF_INET6;
	const int type = kind->type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
	const int protocol = !is_ip ? 0 : type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;

	if ((is_ip || kind->family == AF_UNIX) &&
	    (type == SOCK_STREAM || type == SOCK_DGRAM || (type == SOCK_SEQPACKET && !is_ip)) &&
	    (kind->protocol == 0 || kind->protocol == protocol)) {
		*kind = (struct net_kind){kind->family, type, protocol};
		return 0;
	}

	struct socket_question question = {.kind = *kind};
	const int err = facts_ask(NULL, SOCKET_CHECK_KIND, &question);

	*kind = question.kind;
	return err;
}

int net_socket(struct net_caller caller, struct net_kind kind, struct net_taker taker)
{
	scoped_call call = call_begin(caller, NO_DESCRIPTOR);
	const int flags = kind.type & SOCK_NONBLOCK;
	struct socket *socket;
	int err = normalize_kind(&kind) ?: gc_make_room() ?: socket_open(kind, flags, &socket);

	if (err != 0)
		return err;
	socket_note_user(socket, call.task, caller.program);
	/* After a failure no guest has it, and the next scan finds that. */
	events_expect_closes();
	if (socket_has_datagrams(socket))
		err = events_watch_far(socket) ?: events_watch_shutdown(socket);
	return err ?: call_hand_over(&call, socket, taker);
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
	socket->peer_ids = credentials_owner(vfs_credentials_of(call->task));
	return 0;
}

int net_socket_pair(struct net_caller caller, struct net_kind kind, struct host_fd *first,
		    struct host_fd *second)
{
	scoped_call call = call_begin(caller, NO_DESCRIPTOR);
	const int flags = kind.type & SOCK_NONBLOCK;
	int err = normalize_kind(&kind);

	if (err == 0)
		err = kind.family == AF_UNIX ? gc_make_room() : -EOPNOTSUPP;
	if (err == 0)
		err = native_pair(kind, flags, first, second);
	return err ?: record_pair_end(&call, kind, *first) ?: record_pair_end(&call, kind, *second);
}

int net_bind(struct net_caller caller, int fd, const struct net_address *address)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;

	if (!socket || call_renew_if_failed(&call, socket) < 0 || !socket->held ||
	    socket->state == SOCKET_FAILED)
		return call.error ?: -EINVAL;
	return socket->kind.family == AF_NETLINK ? netlink_bind(socket, address)
						 : bindings_bind(&call, socket, address);
}

int net_connect(struct net_caller caller, int fd, const struct net_address *address)
{
	scoped_call call = call_begin(caller, fd);

	if (!call.socket)
		return call.error ?: -EISCONN;
	if (address->length < sizeof(sa_family_t))
		return -EINVAL;
	return socket_has_datagrams(call.socket) ? datagram_connect(&call, call.socket, address)
						 : connect_stream(&call, call.socket, address);
}

/* A socket with no record has no name, so that of an inherited one does not show. */
int net_get_name(struct net_caller caller, int fd, bool of_peer, struct net_address *out)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;

	if (!socket || (of_peer && socket->kind.family == AF_NETLINK)) {
		*out = address_unnamed(socket ? AF_NETLINK : AF_UNIX);
		return call.error;
	}
	connect_catch_up(socket);
	if (of_peer && socket->state != SOCKET_CONNECTED)
		return -ENOTCONN;
	*out = of_peer ? socket->peer : socket->name;
	return 0;
}

void net_note_passing(struct net_caller caller, int fd)
{
	scoped_call call = call_preview(caller, fd);

	if (!call.socket)
		return;
	call.socket->passed = true;
	write_guard_share(call.socket);
}
