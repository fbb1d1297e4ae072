#include "netstack-shim/route.h"

#include <poll.h>

#include "base/scoped.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/events.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/netlink.h"
#include "netstack-shim/egress_client.h"

enum {
	UDP_V4_LIMIT = 65507,
	UDP_V6_LIMIT = 65527,
	/* A guest that keeps writing must not keep the lock. More than a far end usually holds. */
	MESSAGES_PER_ROUND = 512,
};

/* A connected socket learns of a closed port at its next call, as it would by ICMP. */
static void note_refusal(struct net *net, struct socket *socket, struct net_endpoint to)
{
	if (socket->state != SOCKET_CONNECTED ||
	    !endpoint_equal(to, address_endpoint(&socket->peer)))
		return;
	socket->error = ECONNREFUSED;
	socket_wake(net, socket);
}

int route_udp(struct net *net, struct socket *socket, struct net_endpoint to, struct letter *letter)
{
	if (letter->size > (host_is_v4(to.address) ? UDP_V4_LIMIT : UDP_V6_LIMIT))
		return -EMSGSIZE;
	if (!interface_of(to.address))
		return outside_refuse_datagram(net, socket, to);
	if (names_ensure_port(net, socket) < 0)
		return -EAGAIN;

	struct net_endpoint from = names_source(socket, to);
	struct socket *receiver = names_find_port(net, SOCK_DGRAM, from, to);

	if (receiver) {
		letter->from = address_from(receiver->kind.family, from);
		letter->to = to.address;
		letter->rights = NULL;
		envelopes_deliver(net, receiver, letter); /* if it is full, the datagram is lost */
	} else if (!outside_is_resolver(to) ||
		   outside_ask_resolver(net, socket, letter->data, letter->size) < 0) {
		note_refusal(net, socket, to);
	}
	return 0;
}

int route_check_receiver(const struct socket *socket, const struct socket *receiver)
{
	return receiver->state == SOCKET_CONNECTED && receiver->datagrams.peer != socket->inode
		       ? -EPERM
		       : 0;
}

int route_find_receiver(struct net *net, uint64_t inode, struct socket **out)
{
	*out = socket_find(net, inode);
	return *out && (*out)->held && census_confirm(net, *out) ? 0 : -ECONNREFUSED;
}

int route_local(struct net *net, struct socket *socket, struct socket *receiver,
		struct letter *letter)
{
	int err = route_check_receiver(socket, receiver);

	if (err < 0)
		return err;
	if (socket->name.length > sizeof(sa_family_t))
		letter->from = socket->name;
	err = envelopes_deliver(net, receiver, letter);
	if (err == -EMSGSIZE) {
		native_set_option(receiver->far, SO_SNDBUF, (int)letter->size);
		err = envelopes_deliver(net, receiver, letter);
	}
	if (err == -EAGAIN && !receiver->datagrams.full) {
		receiver->datagrams.full = true;
		events_watch_far(net, receiver);
	}
	return err;
}

static int send_to_peer(struct net *net, struct socket *socket, struct letter *letter)
{
	struct datagrams *box = &socket->datagrams;
	bool redirected = letter->rights->count > 0 && box->rights_target;
	struct socket *receiver;

	if (socket->kind.family == AF_NETLINK)
		return netlink_answer(net, socket, letter->data, letter->size);
	if (socket->state != SOCKET_CONNECTED && !redirected)
		return -ENOTCONN;
	if (socket_is_ip(socket))
		return route_udp(net, socket, address_endpoint(&socket->peer), letter);

	int err = route_find_receiver(net, redirected ? box->rights_target : box->peer, &receiver);

	if (err == 0)
		err = route_local(net, socket, receiver, letter);
	if (redirected && err != -EAGAIN)
		box->rights_target = 0;
	return err;
}

/* Returns whether there may be more. A message stays in the far end until it has been taken. */
static bool forward_one(struct net *net, struct socket *socket)
{
	const struct iovec nothing = {0};
	int size = native_receive(socket->far, nothing, MSG_PEEK, NULL);

	if (size < 0)
		return false;
	if (size == 0 && native_unread(socket->far) == 0 && has_event(socket->far, POLLRDHUP)) {
		socket->datagrams.ended = true;
		return false;
	}

	scoped_free void *data = size <= NET_DATAGRAM_LIMIT ? malloc((size_t)size + 1) : NULL;
	scoped_rights rights = {0};
	struct letter letter = {
		.pid = socket->pid, .data = data, .size = (size_t)size, .rights = &rights};
	int err = data ? native_receive(socket->far, (struct iovec){data, letter.size}, MSG_PEEK,
					socket->kind.family == AF_UNIX ? &rights : NULL)
		       : -EMSGSIZE;

	if (err >= 0)
		err = send_to_peer(net, socket, &letter);
	socket->datagrams.stalled = err == -EAGAIN && socket->kind.family == AF_UNIX;
	if (socket->datagrams.stalled)
		return false;
	if (err < 0 && err != -ENOTCONN)
		socket->error = -err;
	native_receive(socket->far, nothing, 0, NULL);
	return true;
}

void route_forward(struct net *net, struct socket *socket)
{
	bool was_stalled = socket->datagrams.stalled;

	for (int i = 0; i < MESSAGES_PER_ROUND && forward_one(net, socket); i++)
		continue;
	if (was_stalled && !socket->datagrams.stalled) {
		events_watch_far(net, socket);
		socket_wake(net, socket);
	}
	net->has_closed |= socket->closed && !socket->datagrams.stalled;
}

/* The stalled try again, each at an event of its own. */
static void release_senders(struct net *net, struct socket *receiver)
{
	struct socket *each;

	receiver->datagrams.full = false;
	socket_wake(net, receiver);
	LIST_FOREACH(each, &net->held, link) {
		if (each->datagrams.stalled) {
			each->datagrams.stalled = false;
			events_watch_far(net, each);
			socket_wake(net, each);
		}
	}
}

void route_serve(struct net *net, struct socket *socket)
{
	if (socket->datagrams.full && has_event(socket->far, POLLOUT | POLLHUP))
		release_senders(net, socket);
	route_forward(net, socket);
	events_watch_far(net, socket);
}

bool route_wind_up(struct net *net, struct socket *socket)
{
	if (socket->datagrams.full)
		release_senders(net, socket);
	for (int i = 0; i < MESSAGES_PER_ROUND; i++) {
		if (!forward_one(net, socket))
			return !socket->datagrams.stalled;
	}
	return false;
}
