#include "netstack-shim/listener.h"

#include <poll.h>

#include "netstack-shim/connect.h"
#include "netstack-shim/events.h"
#include "netstack-shim/bindings.h"
#include "netstack-shim/options.h"
#include "netstack-shim/filler.h"

static void hush(const struct socket *listener)
{
	char token;

	recv(listener->near.raw, &token, 1, MSG_DONTWAIT);
}

/* Each connection gets a new byte, for those that wait for an edge. */
static void ring(const struct socket *listener)
{
	if (listener->listening.ready_count > 1)
		hush(listener);
	send(listener->far.raw, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void enqueue(struct net *net, struct socket *listener, struct socket *server, bool in_front)
{
	if (in_front)
		TAILQ_INSERT_HEAD(&listener->listening.ready, server, queue_link);
	else
		TAILQ_INSERT_TAIL(&listener->listening.ready, server, queue_link);
	server->listener = listener;
	listener->listening.ready_count++;
	ring(listener);
	socket_wake(net, listener);
}

void listener_leave(struct socket *socket)
{
	struct socket *listener = socket->listener;

	if (!listener)
		return;
	socket->listener = NULL;
	if (socket->state == SOCKET_CONNECTING) {
		TAILQ_REMOVE(&listener->listening.callers, socket, queue_link);
		return;
	}
	TAILQ_REMOVE(&listener->listening.ready, socket, queue_link);
	if (--listener->listening.ready_count == 0)
		hush(listener);
}

bool listener_is_full(const struct socket *listener)
{
	return listener->listening.ready_count > listener->listening.backlog;
}

static int make_server(struct net *net, struct socket *listener, struct host_fd *end,
		       struct socket **out)
{
	int err = socket_create(net, listener->kind, end, out);

	if (err < 0)
		return err;
	(*out)->state = SOCKET_CONNECTED;
	(*out)->pid = listener->pid;
	options_inherit(*out, listener);
	enqueue(net, listener, *out, false);
	return 0;
}

static void name_server(struct socket *server, struct net_endpoint from, struct net_endpoint to)
{
	server->name = address_from(server->kind.family, to);
	server->peer = address_from(server->kind.family, from);
}

int listener_offer(struct net *net, struct socket *listener, struct net_endpoint from,
		   struct net_endpoint to, struct host_fd *end)
{
	struct socket *server;
	int err = make_server(net, listener, end, &server);

	if (err == 0)
		name_server(server, from, to);
	return err;
}

static void admit(struct net *net, struct socket *listener, struct socket *client)
{
	plug_pull(client);

	scoped_fd end = socket_take_far(net, client);
	struct socket *server;
	int err = make_server(net, listener, &end, &server);

	if (err < 0) {
		connect_fail(net, client, -err);
		return;
	}
	if (socket_is_ip(client)) {
		name_server(server, address_endpoint(&client->name),
			    address_endpoint(&client->peer));
	} else {
		server->name = listener->name;
		server->peer = client->name;
		server->peer_pid = client->pid;
		client->peer_pid = listener->pid;
	}
	connect_succeed(net, client);
}

int listener_call(struct net *net, struct socket *listener, struct socket *client)
{
	if (!listener_is_full(listener)) {
		admit(net, listener, client);
		return 0;
	}

	int err = plug_insert(client);

	if (err < 0)
		return err;
	client->state = SOCKET_CONNECTING;
	client->listener = listener;
	TAILQ_INSERT_TAIL(&listener->listening.callers, client, queue_link);
	return 0;
}

static void use_room(struct net *net, struct socket *listener)
{
	while (!listener_is_full(listener) && !TAILQ_EMPTY(&listener->listening.callers)) {
		struct socket *client = TAILQ_FIRST(&listener->listening.callers);

		listener_leave(client);
		if (!client->closed)
			admit(net, listener, client);
	}
	/* A Unix client does not queue, but makes its call again. */
	if (!socket_is_ip(listener))
		socket_wake(net, listener);
}

void listener_stop(struct net *net, struct socket *listener)
{
	struct socket *each;

	if (listener->state != SOCKET_LISTENING)
		return;
	while ((each = TAILQ_FIRST(&listener->listening.callers))) {
		listener_leave(each);
		connect_fail(net, each, ECONNREFUSED);
	}
	while ((each = TAILQ_FIRST(&listener->listening.ready))) {
		listener_leave(each);
		socket_let_go(net, each);
	}
	listener->state = SOCKET_FAILED;
	if (socket_is_ip(listener))
		names_remove(net, listener);
	socket_wake(net, listener);
}

static int start_listening(struct net *net, struct socket *socket)
{
	int err = socket_is_ip(socket)	  ? names_check_listen(net, socket)
		  : socket->binding.bound ? 0
					  : -EINVAL;

	if (err == 0)
		err = events_watch_shutdown(net, socket);
	if (err == 0)
		err = plug_insert(socket);
	if (err < 0)
		return err;
	/* So a write fails, where it would wait behind the plug for ever. */
	shutdown(socket->near.raw, SHUT_WR);
	socket->state = SOCKET_LISTENING;
	return 0;
}

/* A socket of a kind that can listen. */
static int find_stream(struct call *call, int fd, struct socket **out)
{
	int err = call_find(call, fd, out);

	if (err < 0)
		return err == CALL_CONTINUE ? -EINVAL : err;
	return socket_has_datagrams(*out) ? -EOPNOTSUPP : 0;
}

int net_listen(struct net_caller caller, int fd, int backlog)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int err = find_stream(&call, fd, &socket);

	if (err < 0)
		return err;
	if (socket->state != SOCKET_LISTENING)
		err = socket->state == SOCKET_UNCONNECTED ? start_listening(call.net, socket)
							  : -EINVAL;
	if (err < 0)
		return err;
	socket->pid = call.task->pid;
	socket->listening.backlog =
		(unsigned)backlog < NET_BACKLOG_LIMIT ? (unsigned)backlog : NET_BACKLOG_LIMIT;
	use_room(call.net, socket);
	return 0;
}

static int hand_over_first(struct call *call, struct socket *listener, bool nonblocking,
			   struct net_taker taker)
{
	struct socket *server = TAILQ_FIRST(&listener->listening.ready);
	const uint64_t inodes[] = {listener->inode, server->inode};

	listener_leave(server);
	fcntl(server->near.raw, F_SETFL, nonblocking ? O_NONBLOCK : 0);

	int fd = call_hand_over(call, server, taker);

	listener = socket_find(call->net, inodes[0]);
	server = socket_find(call->net, inodes[1]);
	if (listener && listener->state != SOCKET_LISTENING)
		listener = NULL;
	if (server && listener && (fd == -EMFILE || fd == -ESRCH || fd == -ENOENT))
		enqueue(call->net, listener, server, true);
	else if (server)
		socket_let_go(call->net, server);
	if (listener)
		use_room(call->net, listener);
	return fd;
}

int net_accept(struct net_caller caller, int fd, bool nonblocking, struct net_taker taker)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int err = find_stream(&call, fd, &socket);

	if (err < 0)
		return err;
	if (socket->state != SOCKET_LISTENING)
		return -EINVAL;
	if (socket->listening.ready_count > 0)
		return hand_over_first(&call, socket, nonblocking, taker);
	if (has_event(socket->near, POLLRDHUP))
		return -EINVAL;
	return call_wait(&call, socket, socket, SO_RCVTIMEO);
}
