#include "netstack-shim/egress_client.h"

#include <stdio.h>
#include <string.h>

#include "netstack-shim/bindings.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/events.h"
#include "netstack-shim/filler.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/receive_queue.h"

enum {
	MESSAGES_PER_ROUND = 64,
	BUSY_UPLINK_RETRY_MS = 5,
};

static bool is_lost;
static uint32_t request_count;

static struct socket *find_requester(uint64_t request)
{
	struct socket *socket = socket_find((uint32_t)request);

	return socket && socket->held && !socket->closed ? socket : NULL;
}

static int send_request(const struct socket *socket, struct uplink_message *request,
			struct host_fd passed)
{
	/* A socket's inode has 32 bits. The count tells its attempts apart. */
	request->id = (uint64_t)++request_count << 32 | socket->inode;
	request->sender.pid = socket->pid;
	snprintf(request->sender.program, sizeof(request->sender.program), "%s",
		 socket->program ?: "");

	const int err = is_lost ? -EPIPE : uplink_send(net.uplink, request, passed, MSG_DONTWAIT);

	return err == -ETOOMANYREFS ? -EAGAIN : err;
}

static int unreachable_error(const struct socket *socket)
{
	return socket_is_ip(socket) && !host_is_own(address_endpoint(&socket->peer).address)
		       ? ENETUNREACH
		       : ECONNREFUSED;
}

static int request_connection(struct call *call, struct socket *socket,
			      struct uplink_message *request)
{
	int err = filler_insert(socket);

	if (err < 0)
		return err;
	request->filler = (uint32_t)socket->filler_bytes;
	native_set_option(socket->far, SO_SNDBUF, TCP_SEND_BUFFER);
	err = send_request(socket, request, socket->far);
	if (err < 0) {
		filler_remove(socket);
		return err == -EAGAIN ? call_wait_briefly(call, socket, BUSY_UPLINK_RETRY_MS)
				      : -unreachable_error(socket);
	}
	socket->state = SOCKET_CONNECTING;
	socket->attempt.request = request->id;
	socket->attempt.unjudged = true;
	return 0;
}

int egress_client_connect(struct call *call, struct socket *socket, struct net_endpoint to)
{
	/* The host's loopback can be allowed, but the sandbox's other addresses cannot. */
	if (host_is_own(to.address) && !host_is_loopback(to.address))
		return -ECONNREFUSED;
	return request_connection(call, socket,
				  &(struct uplink_message){.kind = UPLINK_CONNECT, .address = to});
}

int egress_client_connect_path(struct call *call, struct socket *socket)
{
	_Static_assert(UPLINK_DATA_LIMIT >= PATH_MAX, "a path fits");
	struct uplink_message request = {.kind = UPLINK_CONNECT_SOCKET};
	const struct vfs_path path = {AT_FDCWD, address_path(&socket->peer), .follow = true};
	int length = path.text ? vfs_host_socket(call->task, path, (char *)request.data) : -ENOENT;

	if (length < 0)
		return -ECONNREFUSED;
	request.size = (uint32_t)length;
	return request_connection(call, socket, &request);
}

int egress_client_send_datagram(const struct socket *socket, struct net_endpoint to,
				const void *data, size_t size)
{
	struct uplink_message message = {.kind = UPLINK_DATAGRAM, .address = to};

	/* As on a real network, what is too long or comes too fast is lost. */
	if (size > sizeof(message.data))
		return 0;
	memcpy(message.data, data, size);
	message.size = (uint32_t)size;

	const int err = send_request(socket, &message, HOST_FD_NONE);

	return err == -EAGAIN ? 0 : err;
}

static void on_progress(const struct uplink_message *message)
{
	struct socket *socket = find_requester(message->id);

	if (!socket || socket->state != SOCKET_CONNECTING || socket->attempt.request != message->id)
		return;
	if (message->kind == UPLINK_DIALLING) {
		socket->attempt.unjudged = false;
		call_wake(socket);
	} else if (message->error != 0) {
		bool is_errno = message->error > 0 && message->error <= EHWPOISON;

		connect_fail(socket, is_errno ? message->error : EIO);
	} else {
		filler_leave_to_relay(socket);
		connect_succeed(socket);
	}
}

static void on_reply(const struct uplink_message *message)
{
	struct socket *socket = find_requester(message->id);

	if (!socket || socket->kind.protocol != IPPROTO_UDP || message->size == 0)
		return;

	const struct datagram datagram = {
		.from = address_from(socket->kind.family, RESOLVER),
		.fact.to = bindings_source(socket, RESOLVER).address,
		.data = message->data,
		.size = message->size,
	};

	receive_queue_put(socket, &datagram);
}

static int accept_incoming(struct net_endpoint to, struct host_fd *out)
{
	struct net_endpoint from = {to.address, bindings_spare_port()};
	struct socket *listener = bindings_find_port(SOCK_STREAM, from, to);
	scoped_fd server = HOST_FD_NONE;

	if (!listener) {
		from.address = to.address = in6addr_loopback;
		listener = bindings_find_port(SOCK_STREAM, from, to);
	}
	/* A client of the host cannot be made to call again, so a short backlog does not count. */
	if (!listener || listener->listening.ready_count >= NET_BACKLOG_LIMIT)
		return -ECONNREFUSED;
	if (sockets_check_room() < 0)
		return -ENFILE;

	const struct net_address name = address_from(AF_INET6, to);
	const struct net_address peer = address_from(AF_INET6, from);
	/* The byte is the filler that a relay needs. */
	const int err =
		native_pair(listener->kind, 0, &server, out) ?: host_fd_write_all(server, "", 1);

	native_set_option(*out, SO_SNDBUF, TCP_SEND_BUFFER);
	return err ?: listener_offer(listener, &name, &peer, NULL, &server);
}

static void on_incoming(const struct uplink_message *message)
{
	struct uplink_message answer = {
		.id = message->id, .kind = UPLINK_ACCEPTED, .address = message->address};
	scoped_fd far = HOST_FD_NONE;

	answer.error = -accept_incoming(message->address, &far);
	uplink_send(net.uplink, &answer, answer.error ? HOST_FD_NONE : far, MSG_DONTWAIT);
}

static void on_lost(void)
{
	struct socket *next;

	events_forget(net.uplink);
	is_lost = true;
	for (struct socket *each = LIST_FIRST(&socket_table()->held); each; each = next) {
		next = LIST_NEXT(each, link);
		if (each->attempt.request)
			connect_fail(each, unreachable_error(each));
	}
}

void egress_client_serve(void)
{
	for (int i = 0; i < MESSAGES_PER_ROUND && !is_lost; i++) {
		struct uplink_message message;
		int got = uplink_receive(net.uplink, &message, NULL, MSG_DONTWAIT);

		if (got == -EAGAIN)
			return;
		if (got <= 0)
			on_lost();
		else if (message.kind == UPLINK_DIALLING || message.kind == UPLINK_CONNECTED)
			on_progress(&message);
		else if (message.kind == UPLINK_REPLY)
			on_reply(&message);
		else if (message.kind == UPLINK_INCOMING)
			on_incoming(&message);
	}
}
