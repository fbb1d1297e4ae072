#include "netstack-shim/datagram.h"

#include "netstack-shim/bindings.h"
#include "netstack-shim/events.h"
#include "netstack-shim/netlink.h"
#include "netstack-shim/route.h"
#include "netstack-shim/write_guard.h"

static int connect_local(struct call *call, struct socket *socket,
			 const struct net_address *address)
{
	struct socket *receiver;
	int err = bindings_find_local(call, SOCK_DGRAM, address, &receiver);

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
	route_forward(socket);
	if (socket->kind.family == AF_NETLINK)
		return netlink_check_destination(address);
	if (address->family == AF_UNSPEC) {
		bindings_undo_autobind(socket);
		socket->state = SOCKET_UNCONNECTED;
		write_guard_update(socket);
		return 0;
	}

	int err = socket_is_ip(socket) ? bindings_autobind(socket, address)
				       : connect_local(call, socket, address);

	if (err < 0)
		return err == -EADDRNOTAVAIL ? -EAGAIN : err;
	if (socket_is_ip(socket))
		route_limit_writes(socket);
	socket->state = SOCKET_CONNECTED;
	socket_note_user(socket, call->task, call->caller.program);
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
		err = bindings_find_local(call, SOCK_DGRAM, &message->to, &receiver);
	else if (socket->state == SOCKET_CONNECTED)
		err = route_find_receiver(socket->datagrams.peer, &receiver);
	if (err < 0)
		return err;
	if (socket->datagrams.stalled) {
		receiver = socket;
		err = -EAGAIN;
	} else if (message->has_rights) {
		socket->datagrams.rights_target = receiver->inode;
		write_guard_update(socket);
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

/* The kernel carries the messages of any other socket. */
static bool is_served(const struct socket *socket)
{
	return socket && socket_has_datagrams(socket) && socket->held;
}

static bool lacks_peer(const struct socket *socket)
{
	return socket->state == SOCKET_UNCONNECTED || socket->state == SOCKET_LISTENING;
}

int net_check_send(struct net_caller caller, int fd, bool addressed)
{
	scoped_call call = call_preview(caller, fd);
	const struct socket *socket = call.socket;

	if (!socket)
		return call.error ?: CALL_CONTINUE;
	if (socket_has_datagrams(socket))
		return socket->held ? 0 : addressed ? -EISCONN : CALL_CONTINUE;
	if (lacks_peer(socket))
		return socket_is_ip(socket) ? -EPIPE : -ENOTCONN;
	return addressed && socket_is_ip(socket) ? NET_DROP_ADDRESS : CALL_CONTINUE;
}

int net_send(struct net_caller caller, int fd, const struct net_outgoing *message)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;
	const struct credentials *own = vfs_credentials_of(call.task);
	struct datagram datagram = {.fact = {.marks = message->marks,
					     .pid = call.task->pid,
					     .ids = {own->user.real, own->group.real}},
				    .data = message->data,
				    .size = message->size};

	if (!is_served(socket))
		return call.error ?: CALL_CONTINUE;
	route_forward(socket);
	if (socket->error)
		return socket_take_error(socket);
	if (socket->datagrams.ended)
		return -EPIPE;
	if (socket_is_ip(socket)) {
		socket_note_user(socket, call.task, caller.program);
		return send_udp_now(socket, &message->to, &datagram);
	}
	if (socket->kind.family == AF_UNIX)
		return send_local_now(&call, socket, message, &datagram);

	const int err = message->to.length ? netlink_check_destination(&message->to) : 0;

	return err ?: netlink_answer(socket, message->data, message->size);
}

int net_check_receive(struct net_caller caller, int fd, int flags)
{
	scoped_call call = call_preview(caller, fd);
	const struct socket *socket = call.socket;

	if (is_served(socket))
		return 0;
	if (socket && (flags & MSG_ERRQUEUE) && socket->kind.protocol == IPPROTO_TCP)
		return -EAGAIN;
	if (!socket || !lacks_peer(socket))
		return call.error ?: CALL_CONTINUE;
	return socket->kind.type == SOCK_STREAM && !socket_is_ip(socket) ? -EINVAL : -ENOTCONN;
}

static int take_next(struct socket *socket, struct net_incoming *message)
{
	return socket->error ? socket_take_error(socket) : receive_queue_take(socket, message);
}

int net_receive(struct net_caller caller, int fd, struct net_incoming *message)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;

	if (!is_served(socket))
		return call.error ?: CALL_CONTINUE;
	if ((message->flags & MSG_ERRQUEUE) && socket_is_ip(socket))
		return receive_queue_take_refusal(socket, message);

	int result = take_next(socket, message);

	if (result == -EAGAIN) {
		/* On Linux, a datagram has arrived by the time that its sender's call returns. */
		events_serve_ready();
		result = take_next(socket, message);
	}
	if (result != -EAGAIN || (message->flags & MSG_DONTWAIT))
		return result;
	return call_wait(&call, socket, socket, SO_RCVTIMEO);
}

int net_queued_bytes(struct net_caller caller, int fd, bool is_outgoing)
{
	scoped_call call = call_begin(caller, fd);
	const struct socket *socket = call.socket;

	if (socket && socket->state == SOCKET_LISTENING)
		return -EINVAL;
	if (is_outgoing || !is_served(socket))
		return is_outgoing && socket && socket->is_relayed ? 0 : CALL_CONTINUE;
	events_serve_ready();

	const int size = native_receive(socket->near, (struct iovec){0}, MSG_PEEK, NULL);

	return size < 0 ? 0 : size;
}
