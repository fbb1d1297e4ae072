#include "netstack-shim/connect.h"

#include <poll.h>

#include "netstack-shim/interfaces.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/egress_client.h"
#include "netstack-shim/filler.h"

enum {
	BUSY_UPLINK_RETRY_MS = 5
};

static void end_attempt(struct net *net, struct socket *socket, enum socket_state state)
{
	socket->state = state;
	socket->attempt.request = 0;
	socket->attempt.unjudged = false;
	socket_wake(net, socket);
}

void connect_succeed(struct net *net, struct socket *socket)
{
	end_attempt(net, socket, SOCKET_CONNECTED);
	socket_let_go(net, socket);
}

void connect_fail(struct net *net, struct socket *socket, int error)
{
	socket->error = error;
	names_drop_implied(net, socket);
	if (!socket->attempt.in_progress && host_fd_valid(socket->far)) {
		plug_pull(socket);
		end_attempt(net, socket, SOCKET_UNCONNECTED);
		return;
	}
	/* Closed with the plug unread, the far end gives the guest POLLERR and POLLHUP. */
	end_attempt(net, socket, SOCKET_FAILED);
	socket_let_go(net, socket);
}

void connect_catch_up(struct net *net, struct socket *socket)
{
	if (socket->state == SOCKET_CONNECTING && socket->attempt.request)
		outside_serve(net);
	/* Egress pulls the plug before it says so. */
	if (socket->state == SOCKET_CONNECTING && socket->attempt.request &&
	    socket->attempt.in_progress && has_event(socket->near, POLLOUT) &&
	    !has_event(socket->near, POLLHUP)) {
		plug_announce(socket);
		connect_succeed(net, socket);
	}
}

static int await_outcome(struct call *call, struct socket *socket)
{
	bool told_already = socket->attempt.in_progress;

	if (socket->attempt.unjudged && !socket_blocks(socket))
		return call_wait_briefly(call, socket, 0);

	int result = call_wait(call, socket, socket, SO_SNDTIMEO);

	if (result != -EAGAIN)
		return result;
	socket->attempt.in_progress = true;
	return told_already ? -EALREADY : -EINPROGRESS;
}

static int report(struct call *call, struct socket *socket)
{
	if (socket->state == SOCKET_CONNECTING)
		return await_outcome(call, socket);
	socket->attempt.unreported = false;
	if (socket->state == SOCKET_CONNECTED)
		return 0;
	return socket->error ? socket_take_error(socket) : -ECONNABORTED;
}

static int start_ip(struct call *call, struct socket *socket, const struct net_address *address)
{
	struct net_endpoint to;
	int err = names_parse_destination(socket, address, &to);

	if (err == 0)
		err = names_imply(call->net, socket, to);
	if (err < 0)
		return err;
	socket->peer = address_from(socket->kind.family, to);

	struct net_endpoint from = address_endpoint(&socket->name);
	struct socket *listener =
		interface_of(to.address) ? names_find_port(call->net, SOCK_STREAM, from, to) : NULL;

	err = listener ? listener_call(call->net, listener, socket)
		       : outside_connect(call, socket, to);
	if (err < 0)
		names_drop_implied(call->net, socket);
	return err == -EAGAIN ? call_wait_briefly(call, socket, BUSY_UPLINK_RETRY_MS) : err;
}

static int start_local(struct call *call, struct socket *socket, const struct net_address *address)
{
	struct socket *listener;
	int err = address_parse_local(address, &socket->peer);

	if (err == 0)
		err = names_find_local(call, socket->kind.type, &socket->peer, &listener);
	if (err == -ECONNREFUSED && socket->kind.type == SOCK_STREAM) {
		err = outside_connect_path(call, socket);
		return err == -EAGAIN ? call_wait_briefly(call, socket, BUSY_UPLINK_RETRY_MS) : err;
	}
	if (err != 0)
		return err;
	if (listener->state != SOCKET_LISTENING)
		return -ECONNREFUSED;
	if (listener_is_full(listener))
		return call_wait(call, socket, listener, SO_SNDTIMEO);
	socket->peer = listener->name;
	return listener_call(call->net, listener, socket);
}

static int start(struct call *call, struct socket *socket, const struct net_address *address)
{
	bool is_ip = socket_is_ip(socket);
	bool answers_later = is_ip && !socket_blocks(socket);

	socket->pid = call->task->pid;
	socket->error = 0;
	socket->attempt = (struct attempt){0};

	int err = is_ip ? start_ip(call, socket, address) : start_local(call, socket, address);

	if (err < 0)
		return err;
	socket->attempt.unreported = true;
	if (!answers_later || socket->state != SOCKET_CONNECTED)
		return report(call, socket);
	/* As on Linux's own loopback, although the connection stands already. */
	return -EINPROGRESS;
}

int connect_stream(struct call *call, struct socket *socket, const struct net_address *address)
{
	if (address->length < sizeof(sa_family_t))
		return -EINVAL;
	connect_catch_up(call->net, socket);
	/* Once SO_ERROR has told of a refusal, this is a new attempt. */
	if (socket->attempt.unreported && (socket->state != SOCKET_UNCONNECTED || socket->error))
		return report(call, socket);
	switch (socket->state) {
	case SOCKET_UNCONNECTED:
		return start(call, socket, address);
	case SOCKET_FAILED:
		return -ECONNABORTED;
	case SOCKET_LISTENING:
		return socket_is_ip(socket) ? -EISCONN : -EINVAL;
	default:
		return -EISCONN;
	}
}
