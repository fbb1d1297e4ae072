#include "netstack-shim/route.h"

#include <poll.h>

#include "base/scoped.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/egress_client.h"
#include "netstack-shim/events.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/netlink.h"
#include "netstack-shim/write_guard.h"

enum {
	UDP_V4_LIMIT = 65507,
	UDP_V6_LIMIT = 65527,
	SEND_BUFFER_RESERVE =
		32, /* a Unix socket refuses a packet that leaves less of its buffer */
	/* A guest that keeps writing must not keep the lock. More than a far end usually holds. */
	MESSAGES_PER_ROUND = 512,
};

int route_udp(struct socket *socket, struct net_endpoint to, struct datagram *datagram)
{
	const bool is_v4 = host_is_v4(to.address);
	struct net_marks *marks = &datagram->fact.marks;

	if (datagram->size > (is_v4 ? UDP_V4_LIMIT : UDP_V6_LIMIT))
		return -EMSGSIZE;
	if (!host_is_own(to.address) && !host_is_group(to.address)) {
		egress_client_send_datagram(socket, to, "", 0); /* so that the operator is told */
		return -ENETUNREACH;
	}
	if (bindings_ensure_port(socket) < 0)
		return -EAGAIN;

	struct net_endpoint from = bindings_source(socket, to);

	datagram->fact.to = to.address;
	marks->hops = marks->hops ?: socket->options.value[is_v4 ? OPTION_TTL : OPTION_HOPS];
	marks->traffic_class =
		marks->traffic_class ?: socket->options.value[is_v4 ? OPTION_TOS : OPTION_CLASS];
	if (host_is_group(to.address))
		return bindings_deliver_to_group(socket, from, to, datagram);

	struct socket *receiver = bindings_find_port(SOCK_DGRAM, from, to);

	if (receiver) {
		datagram->from = address_from(receiver->kind.family, from);
		receive_queue_put(receiver, datagram); /* if it is full, the datagram is lost */
	} else if (!endpoint_equal(to, RESOLVER) ||
		   egress_client_send_datagram(socket, to, datagram->data, datagram->size) < 0) {
		receive_queue_refuse(socket, to, datagram);
	}
	return 0;
}

/* The kernel doubles the size that it is given, so the longest datagram is refused too. */
void route_limit_writes(struct socket *socket)
{
	const bool is_v4 = host_is_v4(address_endpoint(&socket->peer).address);

	socket_take_send_buffer(socket,
				((is_v4 ? UDP_V4_LIMIT : UDP_V6_LIMIT) + SEND_BUFFER_RESERVE) / 2);
}

int route_check_receiver(const struct socket *socket, const struct socket *receiver)
{
	return receiver->state == SOCKET_CONNECTED && receiver->datagrams.peer != socket->inode
		       ? -EPERM
		       : 0;
}

int route_find_receiver(uint64_t inode, struct socket **out)
{
	*out = socket_find(inode);
	return *out && (*out)->held && gc_is_open(*out) ? 0 : -ECONNREFUSED;
}

int route_local(struct socket *socket, struct socket *receiver, struct datagram *datagram)
{
	int err = route_check_receiver(socket, receiver);

	if (err < 0)
		return err;
	if (socket->name.length > sizeof(sa_family_t))
		datagram->from = socket->name;
	err = receive_queue_put(receiver, datagram);
	if (err == -EMSGSIZE) {
		native_set_option(receiver->far, SO_SNDBUF, (int)datagram->size);
		err = receive_queue_put(receiver, datagram);
	}
	return err;
}

static int send_to_peer(struct socket *socket, struct datagram *datagram)
{
	struct datagrams *queue = &socket->datagrams;
	bool redirected = datagram->rights->count > 0 && queue->rights_target;
	struct socket *receiver;

	if (socket->kind.family == AF_NETLINK)
		return netlink_answer(socket, datagram->data, datagram->size);
	if (socket->state != SOCKET_CONNECTED && !redirected)
		return -ENOTCONN;
	if (socket_is_ip(socket))
		return route_udp(socket, address_endpoint(&socket->peer), datagram);

	int err = route_find_receiver(redirected ? queue->rights_target : queue->peer, &receiver);

	if (err == 0)
		err = route_local(socket, receiver, datagram);
	if (redirected && err != -EAGAIN)
		queue->rights_target = 0;
	return err;
}

/* Returns whether there may be more. A message stays in the far end until it has been taken. */
static bool forward_one(struct socket *socket)
{
	const struct iovec nothing = {0};
	int size = native_receive(socket->far, nothing, MSG_PEEK, NULL);

	if (size < 0)
		return false;
	if (size == 0 && native_unread(socket->far) == 0 &&
	    native_has_event(socket->far, POLLRDHUP)) {
		socket->datagrams.ended = true;
		return false;
	}

	scoped_free void *data = size <= NET_DATAGRAM_LIMIT ? malloc((size_t)size + 1) : NULL;
	scoped_passed_fds rights = {0};
	struct passed_fds *taken = socket->kind.family == AF_UNIX ? &rights : NULL;
	struct datagram datagram = {.fact = {.pid = socket->pid, .ids = socket->ids},
				    .data = data,
				    .size = (size_t)size,
				    .rights = &rights};
	int err = data ? native_receive(socket->far, (struct iovec){data, datagram.size}, MSG_PEEK,
					taken)
		       : -EMSGSIZE;

	if (err >= 0)
		err = send_to_peer(socket, &datagram);
	socket->datagrams.stalled = err == -EAGAIN && socket->kind.family == AF_UNIX;
	if (socket->datagrams.stalled)
		return false;
	if (err < 0 && err != -ENOTCONN)
		socket->error = -err;
	native_receive(socket->far, nothing, 0, NULL);
	return true;
}

void route_forward(struct socket *socket)
{
	bool was_stalled = socket->datagrams.stalled;

	for (int i = 0; i < MESSAGES_PER_ROUND && forward_one(socket); i++)
		continue;
	if (was_stalled && !socket->datagrams.stalled) {
		events_watch_far(socket);
		call_wake(socket);
	}
	write_guard_update(socket);
	if (socket->closed && !socket->datagrams.stalled)
		gc_mark_closed(socket);
}

/* Stalled senders try again, each at an event of its own. */
static void release_senders(struct socket *receiver)
{
	struct socket *each;

	receiver->datagrams.full = false;
	if (receiver->kind.family != AF_UNIX)
		return;
	call_wake(receiver);
	LIST_FOREACH(each, &socket_table()->held, link) {
		if (each->datagrams.stalled) {
			each->datagrams.stalled = false;
			events_watch_far(each);
			call_wake(each);
		}
	}
}

void route_serve(struct socket *socket)
{
	if (socket->datagrams.full && native_has_event(socket->far, POLLOUT | POLLHUP))
		release_senders(socket);
	route_forward(socket);
	events_watch_far(socket);
}

bool route_flush(struct socket *socket)
{
	if (socket->datagrams.full)
		release_senders(socket);
	for (int i = 0; i < MESSAGES_PER_ROUND; i++) {
		if (!forward_one(socket))
			return !socket->datagrams.stalled;
	}
	return false;
}
