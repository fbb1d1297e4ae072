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

static struct host_fd uplink;
static uint32_t request_count;

void egress_client_init(struct host_fd channel)
{
	uplink = channel;
}

/* A socket's inode has 32 bits. The count tells its attempts apart. */
static uint64_t new_request(const struct socket *socket)
{
	return (uint64_t)++request_count << 32 | socket->inode;
}

static struct socket *find_requester(uint64_t request)
{
	struct socket *socket = socket_find((uint32_t)request);

	return socket && socket->held && !socket->closed ? socket : NULL;
}

static int send_message(const struct uplink_message *message, struct host_fd passed)
{
	int err = uplink_send(uplink, message, passed, MSG_DONTWAIT);

	return err == -ETOOMANYREFS ? -EAGAIN : err;
}

static int unreachable_error(const struct socket *socket)
{
	return socket_is_ip(socket) && !interface_of(address_endpoint(&socket->peer).address)
		       ? ENETUNREACH
		       : ECONNREFUSED;
}

static int request_connection(struct call *call, struct socket *socket,
			      struct uplink_message *request)
{
	int err = filler_insert(socket);

	if (err < 0)
		return err;
	request->id = new_request(socket);
	request->filler = (uint32_t)socket->filler_bytes;
	request->sender.pid = call->task->pid;
	snprintf(request->sender.program, sizeof(request->sender.program), "%s",
		 call->caller.program);
	err = send_message(request, socket->far);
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
	const struct interface *interface = interface_of(to.address);

	/* The host's loopback can be allowed, but the sandbox's other addresses cannot. */
	if (interface && !interface_is_loopback(interface))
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

struct net_endpoint egress_client_resolver(void)
{
	return (struct net_endpoint){host_from_v4(UPLINK_RESOLVER_ADDRESS), UPLINK_RESOLVER_PORT};
}

int egress_client_send_datagram(const struct socket *socket, struct net_endpoint to,
				const void *data, size_t size)
{
	struct uplink_message message = {
		.id = new_request(socket), .kind = UPLINK_DATAGRAM, .address = to};

	/* As on a real network, what is too long or comes too fast is lost. */
	if (size > sizeof(message.data))
		return 0;
	memcpy(message.data, data, size);
	message.size = (uint32_t)size;
	message.sender.pid = socket->pid;
	snprintf(message.sender.program, sizeof(message.sender.program), "%s",
		 socket->program ?: "");

	int err = send_message(&message, HOST_FD_NONE);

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
		.from = address_from(socket->kind.family, egress_client_resolver()),
		.to = bindings_source(socket, egress_client_resolver()).address,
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
	if (sockets_are_full())
		return -ENFILE;

	int err = native_pair(listener->kind, 0, &server, out);

	if (err == 0)
		err = host_fd_write_all(server, "", 1); /* the filler that a relay needs */
	return err < 0 ? err
		       : listener_offer(listener, address_from(listener->kind.family, to),
					address_from(listener->kind.family, from), 0, &server);
}

static void on_incoming(const struct uplink_message *message)
{
	struct uplink_message answer = {
		.id = message->id, .kind = UPLINK_ACCEPTED, .address = message->address};
	scoped_fd far = HOST_FD_NONE;

	answer.error = -accept_incoming(message->address, &far);
	send_message(&answer, answer.error ? HOST_FD_NONE : far);
}

static void on_lost(void)
{
	struct socket *next;

	events_forget(uplink);
	uplink = HOST_FD_NONE;
	for (struct socket *each = LIST_FIRST(&socket_table()->held); each; each = next) {
		next = LIST_NEXT(each, link);
		if (each->attempt.request)
			connect_fail(each, unreachable_error(each));
	}
}

void egress_client_serve(void)
{
	for (int i = 0; i < MESSAGES_PER_ROUND && host_fd_valid(uplink); i++) {
		struct uplink_message message;
		int got = uplink_receive(uplink, &message, NULL, MSG_DONTWAIT);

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
