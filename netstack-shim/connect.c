#include "netstack-shim/connect.h"

#include <poll.h>

#include "netstack-shim/bindings.h"
#include "netstack-shim/egress_client.h"
#include "netstack-shim/filler.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/listener.h"
#include "netstack-shim/write_guard.h"

static void end_attempt(struct socket *socket, enum socket_state state)
{
	socket->state = state;
	socket->attempt.request = 0;
	socket->attempt.unjudged = false;
	call_wake(socket);
}

void connect_succeed(struct socket *socket)
{
	end_attempt(socket, SOCKET_CONNECTED);
	socket_close_ends(socket);
}

void connect_fail(struct socket *socket, int error)
{
	socket->error = error;
	bindings_undo_autobind(socket);
	if (!socket_is_ip(socket) && host_fd_valid(socket->far)) {
		filler_remove(socket);
		end_attempt(socket, SOCKET_UNCONNECTED);
		write_guard_update(socket);
		return;
	}

	/* Closed with the filler unread, the far end gives the guest POLLERR, POLLHUP and EPIPE. */
	scoped_fd far = socket_take_far(socket);

	if (!socket->attempt.in_progress)
		shutdown(far.raw, SHUT_RDWR); /* egress may still have its copy */
	end_attempt(socket, SOCKET_FAILED);
}

void connect_catch_up(struct socket *socket)
{
	if (socket->state == SOCKET_CONNECTING && socket->attempt.request)
		egress_client_serve();
	/* Egress removes the filler before it says so. */
	if (socket->state == SOCKET_CONNECTING && socket->attempt.request &&
	    socket->attempt.in_progress && native_has_event(socket->near, POLLOUT) &&
	    !native_has_event(socket->near, POLLHUP)) {
		filler_leave_to_relay(socket);
		connect_succeed(socket);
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
	/* On Linux's loopback, a socket that does not block hears of a refusal through SO_ERROR. */
	if (socket->state == SOCKET_FAILED && !socket->attempt.in_progress &&
	    !socket_blocks(socket) && host_is_own(address_endpoint(&socket->peer).address)) {
		socket->attempt.in_progress = true;
		return -EINPROGRESS;
	}
	socket->attempt.unreported = false;
	if (socket->state == SOCKET_CONNECTED)
		return 0;
	return socket->error ? socket_take_error(socket) : -ECONNABORTED;
}

static int start_ip(struct call *call, struct socket *socket, const struct net_address *address)
{
	int err = bindings_autobind(socket, address);

	if (err < 0)
		return err;

	const struct net_endpoint from = address_endpoint(&socket->name);
	const struct net_endpoint to = address_endpoint(&socket->peer);
	struct socket *listener =
		host_is_own(to.address) ? bindings_find_port(SOCK_STREAM, from, to) : NULL;

	err = listener ? listener_connect(listener, socket)
		       : egress_client_connect(call, socket, to);
	if (err == -ECONNREFUSED || err == -ENETUNREACH) {
		connect_fail(socket, -err);
		return 0;
	}
	if (err < 0)
		bindings_undo_autobind(socket);
	return err;
}

static int start_local(struct call *call, struct socket *socket, const struct net_address *address)
{
	struct socket *listener;
	const int err = bindings_find_local(call, socket->kind.type, address, &listener);

	if (err == -ECONNREFUSED && socket->kind.type == SOCK_STREAM)
		return address_parse_local(address, &socket->peer)
			       ?: egress_client_connect_path(call, socket);
	if (err != 0)
		return err;
	if (listener->state != SOCKET_LISTENING)
		return -ECONNREFUSED;
	if (listener_is_full(listener))
		return call_wait(call, socket, listener, SO_SNDTIMEO);
	socket->peer = listener->name;
	return listener_connect(listener, socket);
}

static int start(struct call *call, struct socket *socket, const struct net_address *address)
{
	const bool is_ip = socket_is_ip(socket);
	const bool answers_later = is_ip && !socket_blocks(socket);

	socket_note_user(socket, call->task, call->caller.program);
	socket->error = 0;
	socket->attempt = (struct attempt){0};

	int err = is_ip ? start_ip(call, socket, address) : start_local(call, socket, address);

	write_guard_update(socket);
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
	connect_catch_up(socket);
	/* Once SO_ERROR has told of a refusal, this is a new attempt. */
	if (socket->attempt.unreported &&
	    (socket->state == SOCKET_CONNECTING || socket->state == SOCKET_CONNECTED ||
	     socket->attempt.in_progress || socket->error))
		return report(call, socket);

	const int err = call_renew_if_failed(call, socket);

	if (err < 0)
		return err;
	if (socket->state == SOCKET_UNCONNECTED)
		return start(call, socket, address);
	if (socket->state == SOCKET_FAILED)
		return -ECONNABORTED;
	return socket->state == SOCKET_LISTENING && !socket_is_ip(socket) ? -EINVAL : -EISCONN;
}
