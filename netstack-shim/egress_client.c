#include "netstack-shim/egress_client.h"

#include <stdio.h>
#include <string.h>

#include "netstack-shim/connect.h"
#include "netstack-shim/receive_queue.h"
#include "netstack-shim/events.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/filler.h"

enum {
	MESSAGES_PER_ROUND = 64
};

/* A socket's inode has 32 bits. The count tells its attempts apart. */
static uint64_t new_request(struct net *net, const struct socket *socket)
{
	return (uint64_t)++net->requests << 32 | socket->inode;
}

static struct socket *find_requester(struct net *net, uint64_t request)
{
	struct socket *socket = socket_find(net, (uint32_t)request);

	return socket && socket->held && !socket->closed ? socket : NULL;
}

static int tell(struct net *net, const struct uplink_message *message, struct host_fd passed)
{
	if (!host_fd_valid(net->uplink))
		return -EPIPE;

	int err = uplink_send(net->uplink, message, passed, MSG_DONTWAIT | MSG_NOSIGNAL);

	return err == -ETOOMANYREFS ? -EAGAIN : err;
}

static int no_way_to(const struct socket *socket)
{
	return socket_is_ip(socket) && !interface_of(address_endpoint(&socket->peer).address)
		       ? ENETUNREACH
		       : ECONNREFUSED;
}

static int request_connection(struct call *call, struct socket *socket,
			      struct uplink_message *request)
{
	int err = plug_insert(socket);

	if (err < 0)
		return err;
	request->id = new_request(call->net, socket);
	request->filler = (uint32_t)socket->plug_bytes;
	snprintf(request->program, sizeof(request->program), "%s", call->program);
	err = tell(call->net, request, socket->far);
	if (err < 0) {
		plug_pull(socket);
		return err == -EAGAIN ? err : -no_way_to(socket);
	}
	socket->state = SOCKET_CONNECTING;
	socket->attempt.request = request->id;
	socket->attempt.unjudged = true;
	return 0;
}

int outside_connect(struct call *call, struct socket *socket, struct net_endpoint to)
{
	const struct interface *interface = interface_of(to.address);

	/* The host's loopback can be allowed, but the sandbox's other addresses are its own alone.
	 */
	if (interface && !interface_is_loopback(interface))
		return -ECONNREFUSED;
	return request_connection(call, socket,
				  &(struct uplink_message){.kind = UPLINK_CONNECT, .address = to});
}

int outside_connect_path(struct call *call, struct socket *socket)
{
	_Static_assert(UPLINK_DATA_LIMIT >= PATH_MAX, "a path fits");
	struct uplink_message request = {.kind = UPLINK_CONNECT_SOCKET};
	const struct vfs_path path = {AT_FDCWD, address_path(&socket->peer), true, false};
	int length = path.text ? vfs_host_socket(call->task, path, (char *)request.data) : -ENOENT;

	if (length < 0)
		return -ECONNREFUSED;
	request.size = (uint32_t)length;
	return request_connection(call, socket, &request);
}

static struct net_endpoint resolver(void)
{
	return (struct net_endpoint){host_from_v4((struct in_addr){htonl(UPLINK_RESOLVER_ADDRESS)}),
				     UPLINK_RESOLVER_PORT};
}

bool outside_is_resolver(struct net_endpoint to)
{
	return endpoint_equal(to, resolver());
}

static struct uplink_message datagram_to(struct net *net, const struct socket *socket,
					 struct net_endpoint to)
{
	struct uplink_message message = {
		.id = new_request(net, socket), .kind = UPLINK_DATAGRAM, .address = to};

	if (socket->program)
		snprintf(message.program, sizeof(message.program), "%s", socket->program);
	return message;
}

int outside_ask_resolver(struct net *net, struct socket *socket, const void *query, size_t size)
{
	struct uplink_message message = datagram_to(net, socket, resolver());

	/* As on a real network, what is too long or comes too fast is lost. */
	if (size > sizeof(message.data))
		return 0;
	memcpy(message.data, query, size);
	message.size = (uint32_t)size;

	int err = tell(net, &message, HOST_FD_NONE);

	return err < 0 && err != -EAGAIN ? -ECONNREFUSED : 0;
}

int outside_refuse_datagram(struct net *net, const struct socket *socket, struct net_endpoint to)
{
	struct uplink_message message = datagram_to(net, socket, to);

	tell(net, &message, HOST_FD_NONE);
	return -ENETUNREACH;
}

static void on_progress(struct net *net, const struct uplink_message *message)
{
	struct socket *socket = find_requester(net, message->id);

	if (!socket || socket->state != SOCKET_CONNECTING || socket->attempt.request != message->id)
		return;
	if (message->kind == UPLINK_DIALLING) {
		socket->attempt.unjudged = false;
		socket_wake(net, socket);
	} else if (message->error != 0) {
		bool is_errno = message->error > 0 && message->error <= EHWPOISON;

		connect_fail(net, socket, is_errno ? message->error : EIO);
	} else {
		plug_announce(socket);
		connect_succeed(net, socket);
	}
}

static void on_reply(struct net *net, const struct uplink_message *message)
{
	struct socket *socket = find_requester(net, message->id);

	if (!socket || socket->kind.protocol != IPPROTO_UDP || message->size == 0)
		return;

	const struct letter letter = {
		.from = address_from(socket->kind.family, resolver()),
		.to = names_source(socket, resolver()).address,
		.data = message->data,
		.size = message->size,
	};

	envelopes_deliver(net, socket, &letter);
}

static int offer(struct net *net, struct net_endpoint to, struct host_fd *out)
{
	struct net_endpoint from = {to.address, names_spare_port(net)};
	struct socket *listener = names_find_port(net, SOCK_STREAM, from, to);
	scoped_fd server = HOST_FD_NONE;

	if (!listener) {
		from.address = to.address = in6addr_loopback;
		listener = names_find_port(net, SOCK_STREAM, from, to);
	}
	/* A client of the host cannot be made to call again, so a short backlog does not count. */
	if (!listener || listener->listening.ready_count >= NET_BACKLOG_LIMIT)
		return -ECONNREFUSED;
	if (net_is_full(net))
		return -ENFILE;

	int err = native_pair(listener->kind, &server, out);

	return err < 0 ? err : listener_offer(net, listener, from, to, &server);
}

static void on_incoming(struct net *net, const struct uplink_message *message)
{
	struct uplink_message answer = {
		.id = message->id, .kind = UPLINK_ACCEPTED, .address = message->address};
	scoped_fd far = HOST_FD_NONE;

	answer.error = -offer(net, message->address, &far);
	tell(net, &answer, answer.error ? HOST_FD_NONE : far);
}

static void on_lost(struct net *net)
{
	struct socket *next;

	events_forget(net, net->uplink);
	net->uplink = HOST_FD_NONE;
	for (struct socket *each = LIST_FIRST(&net->held); each; each = next) {
		next = LIST_NEXT(each, link);
		if (each->attempt.request)
			connect_fail(net, each, no_way_to(each));
	}
}

void outside_serve(struct net *net)
{
	for (int i = 0; i < MESSAGES_PER_ROUND && host_fd_valid(net->uplink); i++) {
		struct uplink_message message;
		int got = uplink_receive(net->uplink, &message, NULL, MSG_DONTWAIT);

		if (got == -EAGAIN)
			return;
		if (got <= 0)
			on_lost(net);
		else if (message.kind == UPLINK_DIALLING || message.kind == UPLINK_CONNECTED)
			on_progress(net, &message);
		else if (message.kind == UPLINK_REPLY)
			on_reply(net, &message);
		else if (message.kind == UPLINK_INCOMING)
			on_incoming(net, &message);
	}
}
