#include "netstack-shim/datagram.h"

#include "netstack-shim/bindings.h"
#include "netstack-shim/events.h"
#include "netstack-shim/netlink.h"
#include "netstack-shim/route.h"

static int connect_udp(struct socket *socket, const struct net_address *address)
{
	struct net_endpoint to;
	int err = bindings_parse_destination(socket, address, &to);

	if (err < 0)
		return err;
	return bindings_autobind(socket, to) < 0 ? -EAGAIN : 0;
}

static int find_named(struct call *call, const struct net_address *address, struct socket **out)
{
	struct net_address name;
	int err = address_parse_local(address, &name);

	return err < 0 ? err : bindings_find_local(call, SOCK_DGRAM, &name, out);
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
	route_forward(socket);
	if (socket->kind.family == AF_NETLINK)
		return netlink_check_destination(address);
	if (address->family == AF_UNSPEC) {
		bindings_undo_autobind(socket);
		socket->state = SOCKET_UNCONNECTED;
		return 0;
	}

	int err = socket_is_ip(socket) ? connect_udp(socket, address)
				       : connect_local(call, socket, address);

	if (err < 0)
		return err;
	socket->state = SOCKET_CONNECTED;
	socket_note_user(socket, call->task->pid, call->caller.program);
	return 0;
}

static int send_udp_now(struct socket *socket, const struct net_address *address,
			struct datagram *datagram)
{
	struct net_endpoint to = address_endpoint(&socket->peer);
	int err = address->length ? bindings_parse_destination(socket, address, &to)
		  : socket->state == SOCKET_CONNECTED ? 0
						      : -EDESTADDRREQ;

	if (err < 0)
		return err;
	return to.port ? route_udp(socket, to, datagram) : -EINVAL;
}

static int send_local_now(struct call *call, struct socket *socket,
			  const struct net_outgoing *message, struct datagram *datagram)
{
	struct socket *receiver = NULL;
	int err = -ENOTCONN;

	if (message->to.length)
		err = find_named(call, &message->to, &receiver);
	else if (socket->state == SOCKET_CONNECTED)
		err = route_find_receiver(socket->datagrams.peer, &receiver);
	if (err < 0)
		return err;
	if (socket->datagrams.stalled) {
		receiver = socket;
		err = -EAGAIN;
	} else if (message->has_rights) {
		socket->datagrams.rights_target = receiver->inode;
		return CALL_CONTINUE;
	} else if (datagram->size > (size_t)native_option(socket->near, SO_SNDBUF)) {
		return -EMSGSIZE;
	} else {
		err = route_local(socket, receiver, datagram);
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
	return addressed && socket_is_ip(socket) ? NET_DROP_ADDRESS : CALL_CONTINUE;
}

int net_send(struct net_caller caller, int fd, const struct net_outgoing *message)
{
	scoped_call call = call_begin(caller);
	struct datagram datagram = {.pid = call.task->pid,
				    .data = message->data,
				    .size = message->size,
				    .marks = message->marks};
	struct socket *socket;
	int err = find_datagram_socket(&call, fd, &socket);

	if (err < 0)
		return err;
	route_forward(socket);
	if (socket->error)
		return socket_take_error(socket);
	if (socket->datagrams.ended)
		return -EPIPE;
	if (socket_is_ip(socket)) {
		socket_note_user(socket, call.task->pid, caller.program);
		return send_udp_now(socket, &message->to, &datagram);
	}
	if (socket->kind.family == AF_UNIX)
		return send_local_now(&call, socket, message, &datagram);
	err = message->to.length ? netlink_check_destination(&message->to) : 0;
	return err < 0 ? err : netlink_answer(socket, message->data, message->size);
}

int net_check_receive(struct net_caller caller, int fd, int flags)
{
	scoped_call call = call_preview(caller);
	struct socket *socket;
	int err = call_find(&call, fd, &socket);

	if (err < 0)
		return err;
	if ((flags & MSG_ERRQUEUE) && socket->kind.protocol == IPPROTO_TCP)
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
	if ((message->flags & MSG_ERRQUEUE) && socket_is_ip(socket))
		return receive_queue_take_refusal(socket, message);
	if (socket->error)
		return socket_take_error(socket);
	result = receive_queue_take(socket, message);
	if (result == -EAGAIN) {
		/* On Linux, a datagram has arrived by the time that its sender's call returns. */
		events_serve_ready();
		result = socket->error ? socket_take_error(socket)
				       : receive_queue_take(socket, message);
	}
	if (result != -EAGAIN || (message->flags & MSG_DONTWAIT))
		return result;
	return call_wait(&call, socket, socket, SO_RCVTIMEO);
}

int net_queued_bytes(struct net_caller caller, int fd, bool is_outgoing)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;

	if (socket_table()->by_inode.count == 0 || call_find(&call, fd, &socket) < 0)
		return CALL_CONTINUE;
	if (socket->state == SOCKET_LISTENING)
		return -EINVAL;
	if (is_outgoing)
		return socket->is_relayed ? 0 : CALL_CONTINUE;
	if (!socket_has_datagrams(socket) || !socket->held)
		return CALL_CONTINUE;
	events_serve_ready();

	int size = native_receive(socket->near, (struct iovec){0}, MSG_PEEK, NULL);

	return size < 0 ? 0 : size;
}
