#include "netstack-shim/datagram.h"

#include "netstack-shim/events.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/netlink.h"
#include "netstack-shim/route.h"

static int connect_udp(struct net *net, struct socket *socket, const struct net_address *address)
{
	struct net_endpoint to;
	int err = names_parse_destination(socket, address, &to);

	if (err < 0)
		return err;
	if (!interface_of(to.address))
		return -ENETUNREACH;
	if (names_imply(net, socket, to) < 0)
		return -EAGAIN;
	socket->peer = address_from(socket->kind.family, to);
	return 0;
}

static int find_named(struct call *call, const struct net_address *address, struct socket **out)
{
	struct net_address name;
	int err = address_parse_local(address, &name);

	return err < 0 ? err : names_find_local(call, SOCK_DGRAM, &name, out);
}

static int connect_local(struct call *call, struct socket *socket,
			 const struct net_address *address)
{
	struct socket *receiver;
	int err = find_named(call, address, &receiver);

	if (err == 0)
		err = route_check_receiver(socket, receiver);
	if (err < 0)
		return err;
	socket->peer = receiver->name;
	socket->datagrams.peer = receiver->inode;
	return 0;
}

int datagram_connect(struct call *call, struct socket *socket, const struct net_address *address)
{
	if (!socket->held)
		return -EISCONN;
	if (address->length < sizeof(sa_family_t))
		return -EINVAL;
	route_forward(call->net, socket);
	if (socket->kind.family == AF_NETLINK)
		return netlink_check_destination(address);
	if (address->family == AF_UNSPEC) {
		names_drop_implied(call->net, socket);
		socket->state = SOCKET_UNCONNECTED;
		return 0;
	}

	int err = socket_is_ip(socket) ? connect_udp(call->net, socket, address)
				       : connect_local(call, socket, address);

	if (err < 0)
		return err;
	socket->state = SOCKET_CONNECTED;
	socket->pid = call->task->pid;
	return 0;
}

static int send_udp_now(struct net *net, struct socket *socket, const struct net_address *address,
			struct letter *letter)
{
	struct net_endpoint to = address_endpoint(&socket->peer);
	int err = address->length ? names_parse_destination(socket, address, &to)
		  : socket->state == SOCKET_CONNECTED ? 0
						      : -EDESTADDRREQ;

	if (err < 0)
		return err;
	return to.port ? route_udp(net, socket, to, letter) : -EINVAL;
}

static int send_local_now(struct call *call, struct socket *socket,
			  const struct net_outgoing *message, struct letter *letter)
{
	struct socket *receiver = NULL;
	int err = -ENOTCONN;

	if (message->to.length)
		err = find_named(call, &message->to, &receiver);
	else if (socket->state == SOCKET_CONNECTED)
		err = route_find_receiver(call->net, socket->datagrams.peer, &receiver);
	if (err < 0)
		return err;
	if (socket->datagrams.stalled) {
		receiver = socket;
		err = -EAGAIN;
	} else if (message->has_rights) {
		socket->datagrams.rights_target = receiver->inode;
		return CALL_CONTINUE;
	} else if (letter->size > (size_t)native_option(socket->near, SO_SNDBUF)) {
		return -EMSGSIZE;
	} else {
		err = route_local(call->net, socket, receiver, letter);
	}
	if (err == -EAGAIN && !(message->flags & MSG_DONTWAIT))
		return call_wait(call, socket, receiver, SO_SNDTIMEO);
	return err;
}

/* A socket whose messages the kernel can carry is reported as one with no record. */
static int find_datagram_socket(struct call *call, int fd, struct socket **out)
{
	int err = call_find(call, fd, out);

	return err == 0 && !(socket_has_datagrams(*out) && (*out)->held) ? CALL_CONTINUE : err;
}

int net_check_send(struct net_caller caller, int fd, bool addressed)
{
	scoped_call call = call_preview(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err < 0)
		return err;
	if (socket_has_datagrams(socket))
		return socket->held ? 0 : addressed ? -EISCONN : CALL_CONTINUE;
	if (socket->state == SOCKET_UNCONNECTED || socket->state == SOCKET_LISTENING)
		return socket_is_ip(socket) ? -EPIPE : -ENOTCONN;
	return CALL_CONTINUE;
}

int net_send(struct net_caller caller, int fd, const struct net_outgoing *message)
{
	scoped_call call = call_begin(caller);
	struct letter letter = {
		.pid = call.task->pid, .data = message->data, .size = message->size};
	struct socket *socket;
	int err = find_datagram_socket(&call, fd, &socket);

	if (err < 0)
		return err;
	route_forward(call.net, socket);
	if (socket->error)
		return socket_take_error(socket);
	if (socket->datagrams.ended)
		return -EPIPE;
	if (socket_is_ip(socket))
		return send_udp_now(call.net, socket, &message->to, &letter);
	if (socket->kind.family == AF_UNIX)
		return send_local_now(&call, socket, message, &letter);
	err = message->to.length ? netlink_check_destination(&message->to) : 0;
	return err < 0 ? err : netlink_answer(call.net, socket, message->data, message->size);
}

int net_check_receive(struct net_caller caller, int fd, int flags)
{
	scoped_call call = call_preview(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err < 0)
		return err;
	if ((flags & MSG_ERRQUEUE) && socket_is_ip(socket))
		return -EAGAIN;
	if (socket_has_datagrams(socket))
		return socket->held ? 0 : CALL_CONTINUE;
	if (socket->state == SOCKET_UNCONNECTED || socket->state == SOCKET_LISTENING)
		return socket->kind.type == SOCK_STREAM && !socket_is_ip(socket) ? -EINVAL
										 : -ENOTCONN;
	return CALL_CONTINUE;
}

int net_receive(struct net_caller caller, int fd, struct net_incoming *message)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int result = find_datagram_socket(&call, fd, &socket);

	if (result < 0)
		return result;
	if (socket->error)
		return socket_take_error(socket);
	result = envelopes_receive(call.net, socket, message);
	if (result == -EAGAIN) {
		/* On Linux, a datagram has arrived by the time that its sender's call returns. */
		events_serve_ready(call.net);
		result = socket->error ? socket_take_error(socket)
				       : envelopes_receive(call.net, socket, message);
	}
	if (result != -EAGAIN || (message->flags & MSG_DONTWAIT))
		return result;
	return call_wait(&call, socket, socket, SO_RCVTIMEO);
}

int net_next_size(struct net_caller caller, int fd)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;

	if (call.net->sockets.count == 0 || call_find(&call, fd, &socket) < 0)
		return CALL_CONTINUE;
	if (socket->state == SOCKET_LISTENING)
		return -EINVAL;
	if (!socket_has_datagrams(socket) || !socket->held)
		return CALL_CONTINUE;
	events_serve_ready(call.net);

	int size = native_receive(socket->near, (struct iovec){0}, MSG_PEEK, NULL);

	return size < 0 ? 0 : size;
}
