#include "netstack-shim/listener.h"

#include <poll.h>
#include <sys/param.h>

#include "netstack-shim/bindings.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/events.h"
#include "netstack-shim/filler.h"
#include "netstack-shim/options.h"

static void clear_readable(const struct socket *listener)
{
	char token;

	recv(listener->near.raw, &token, 1, MSG_DONTWAIT);
}

static void enqueue(struct socket *listener, struct socket *server, bool in_front)
{
	if (in_front)
		TAILQ_INSERT_HEAD(&listener->listening.ready, server, queue_link);
	else
		TAILQ_INSERT_TAIL(&listener->listening.ready, server, queue_link);
	server->listener = listener;
	/* Each connection gets a new byte, for those that wait for an edge. */
	if (listener->listening.ready_count++ > 0)
		clear_readable(listener);
	send(listener->far.raw, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	call_wake(listener);
}

void listener_dequeue(struct socket *socket)
{
	struct socket *listener = socket->listener;

	if (!listener)
		return;
	socket->listener = NULL;
	if (socket->state == SOCKET_CONNECTING) {
		TAILQ_REMOVE(&listener->listening.pending, socket, queue_link);
		return;
	}
	TAILQ_REMOVE(&listener->listening.ready, socket, queue_link);
	if (--listener->listening.ready_count == 0)
		clear_readable(listener);
}

bool listener_is_full(const struct socket *listener)
{
	return listener->listening.ready_count > listener->listening.backlog;
}

/* An IPv6 listener sees an IPv4 client's addresses in their mapped form, and the reverse. */
static struct net_address as_seen_by(const struct socket *listener,
				     const struct net_address *address)
{
	return socket_is_ip(listener)
		       ? address_from(listener->kind.family, address_endpoint(address))
		       : *address;
}

int listener_offer(struct socket *listener, const struct net_address *name,
		   const struct net_address *peer, const struct socket *client, struct host_fd *end)
{
	struct socket *server;
	int err = socket_create(listener->kind, *end, &server);

	if (err < 0)
		return err;
	socket_keep_near(server, end);
	server->state = SOCKET_CONNECTED;
	server->name = as_seen_by(listener, name);
	server->peer = as_seen_by(listener, peer);
	server->pid = listener->pid;
	server->ids = listener->ids;
	server->peer_pid = client ? client->pid : 0;
	server->peer_ids = client ? client->ids : listener->ids;
	options_inherit(listener, server->near);
	if (socket_is_ip(listener)) {
		server->options = listener->options;
		native_set_option(server->near, SO_SNDBUF, listener->send_buffer / 2);
	}
	if (!client)
		filler_leave_to_relay(server);
	enqueue(listener, server, false);
	return 0;
}

static void admit(struct socket *listener, struct socket *client)
{
	filler_remove(client);

	scoped_fd end = socket_take_far(client);
	int err = listener_offer(listener, &client->peer, &client->name, client, &end);

	if (err < 0) {
		connect_fail(client, -err);
		return;
	}
	client->peer_pid = listener->pid;
	client->peer_ids = listener->ids;
	connect_succeed(client);
}

int listener_connect(struct socket *listener, struct socket *client)
{
	if (!listener_is_full(listener)) {
		admit(listener, client);
		return 0;
	}

	int err = filler_insert(client);

	if (err < 0)
		return err;
	client->state = SOCKET_CONNECTING;
	client->listener = listener;
	TAILQ_INSERT_TAIL(&listener->listening.pending, client, queue_link);
	return 0;
}

static void admit_pending(struct socket *listener)
{
	while (!listener_is_full(listener) && !TAILQ_EMPTY(&listener->listening.pending)) {
		struct socket *client = TAILQ_FIRST(&listener->listening.pending);

		listener_dequeue(client);
		if (!client->closed)
			admit(listener, client);
	}
	/* A Unix client does not queue, but makes its call again. */
	if (!socket_is_ip(listener))
		call_wake(listener);
}

void listener_stop(struct socket *listener)
{
	struct socket *each;

	if (listener->state != SOCKET_LISTENING)
		return;
	while ((each = TAILQ_FIRST(&listener->listening.pending))) {
		listener_dequeue(each);
		connect_fail(each, ECONNREFUSED);
	}
	while ((each = TAILQ_FIRST(&listener->listening.ready))) {
		listener_dequeue(each);
		socket_close_ends(each);
	}
	listener->state = SOCKET_FAILED;
	if (socket_is_ip(listener))
		bindings_remove(listener);
	call_wake(listener);
}

static int start_listening(struct socket *socket)
{
	int err = bindings_check_listen(socket);

	if (err == 0)
		err = events_watch_shutdown(socket);
	if (err == 0)
		err = filler_insert(socket);
	if (err < 0)
		return err;
	/* So a write fails, where it would wait behind the filler for ever. */
	shutdown(socket->near.raw, SHUT_WR);
	socket->state = SOCKET_LISTENING;
	return 0;
}

int net_listen(struct net_caller caller, int fd, int backlog)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;

	if (!socket)
		return call.error ?: -EINVAL;

	int err = socket_has_datagrams(socket) ? -EOPNOTSUPP : call_renew_if_failed(&call, socket);

	if (err == 0 && socket->state != SOCKET_LISTENING)
		err = socket->state == SOCKET_UNCONNECTED ? start_listening(socket) : -EINVAL;
	if (err < 0)
		return err;
	socket_note_user(socket, call.task, caller.program);
	socket->listening.backlog = MIN((unsigned)backlog, NET_BACKLOG_LIMIT);
	admit_pending(socket);
	return 0;
}

static int hand_over_first(struct call *call, struct socket *listener, bool nonblocking,
			   struct net_taker taker)
{
	struct socket *server = TAILQ_FIRST(&listener->listening.ready);
	const uint64_t inodes[] = {listener->inode, server->inode};

	listener_dequeue(server);
	fcntl(server->near.raw, F_SETFL, nonblocking ? O_NONBLOCK : 0);

	int fd = call_hand_over(call, server, taker);

	listener = socket_find(inodes[0]);
	server = socket_find(inodes[1]);
	if (listener && listener->state != SOCKET_LISTENING)
		listener = NULL;
	if (server && listener && (fd == -EMFILE || fd == -ESRCH || fd == -ENOENT))
		enqueue(listener, server, true);
	else if (server)
		socket_close_ends(server);
	if (listener)
		admit_pending(listener);
	return fd;
}

int net_accept(struct net_caller caller, int fd, bool nonblocking, struct net_taker taker)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;

	if (!socket || socket->state != SOCKET_LISTENING)
		return call.error ?: socket && socket_has_datagrams(socket) ? -EOPNOTSUPP : -EINVAL;
	if (socket->listening.ready_count > 0)
		return hand_over_first(&call, socket, nonblocking, taker);
	if (native_has_event(socket->near, POLLRDHUP))
		return -EINVAL;
	return call_wait(&call, socket, socket, SO_RCVTIMEO);
}
