/* TCP on the loopback. */
#include <sys/resource.h>

#include "tests/guest/network.h"

static struct address loopback(int port)
{
	return ip_address("127.0.0.1", port);
}

static int tcp(int flags)
{
	return (int)OK(socket(AF_INET, SOCK_STREAM | flags, 0));
}

static int new_listener(void)
{
	return listening_on(SOCK_STREAM, loopback(0), 8);
}

static void check_names(const char *bound, const char *called, const char *server,
			const char *client)
{
	int listener = listening_on(SOCK_STREAM, ip_address(bound, 0), 8);
	int port = port_of(listener);
	int near = connected_to(SOCK_STREAM, ip_address(called, port));
	struct address from = {.length = sizeof(from.local)};
	int far = OK(accept(listener, &from.any, &from.length));

	SAME_TEXT(spelled(name_of(listener)), text("%s:%d", bound, port));
	SAME_TEXT(spelled(name_of(far)), text("%s:%d", server, port));
	SAME_TEXT(spelled(from), text("%s:%d", client, port_of(near)));
	SAME_TEXT(spelled(peer_of(far)), spelled(from));
	EQUAL(ntohs(peer_of(near).v4.sin_port), port);
	EQUAL(write(near, "hello", 5), 5);
	SAME_TEXT(received(far, 0, &from), "hello");
	EQUAL(from.length, 0);
}

CASE(names)
{
	check_names("127.0.0.1", "127.0.0.1", "127.0.0.1", "127.0.0.1");
	check_names("0.0.0.0", "127.3.2.1", "127.3.2.1", "127.0.0.1");
	check_names("127.0.0.1", "0.0.0.0", "127.0.0.1", "127.0.0.1");
}

CASE(names_v6)
{
	check_names("::1", "::1", "::1", "::1");
	check_names("::", "::", "::1", "::1");
	check_names("::", "127.0.0.1", "::ffff:127.0.0.1", "::ffff:127.0.0.1");
	check_names("127.0.0.1", "::ffff:127.0.0.1", "127.0.0.1", "127.0.0.1");
}

CASE(v6_only)
{
	int port = port_of(bound_to(SOCK_STREAM, loopback(0)));
	struct address any = ip_address("::", port);
	int fd = OK(socket(AF_INET6, SOCK_STREAM, 0));

	OK(set_option(fd, SOL_IPV6, IPV6_V6ONLY, 0));
	FAILS(bind_to(fd, any), EADDRINUSE);
	OK(set_option(fd, SOL_IPV6, IPV6_V6ONLY, 1));
	OK(bind_to(fd, any));
	FAILS(set_option(fd, SOL_IPV6, IPV6_V6ONLY, 0), EINVAL);
	OK(listen(fd, 1));
	FAILS(connect_to(tcp(0), loopback(port)), ECONNREFUSED);
	connected_to(SOCK_STREAM, ip_address("::1", port));
}

CASE(unconnected)
{
	int fd = tcp(0);
	struct address name = {.length = sizeof(name.v4)};
	char byte;

	SAME_TEXT(spelled(name_of(fd)), "0.0.0.0:0");
	FAILS(getpeername(fd, &name.any, &name.length), ENOTCONN);
	FAILS(recv(fd, &byte, 1, 0), ENOTCONN);
	FAILS(accept(fd, NULL, NULL), EINVAL);
	FAILS(bind(fd, &name.any, 4), EINVAL);
	FAILS(bind(fd, (void *)page_edge(PROT_NONE), sizeof(name.v4)), EFAULT);
	FAILS(bind_to(fd, unix_address("a-name-of-some-length")), EAFNOSUPPORT);
	OK(listen(fd, 1));
	CHECK(port_of(fd) != 0);
	FAILS(bind_to(fd, loopback(0)), EINVAL);
	FAILS(recv(fd, &byte, 1, 0), ENOTCONN);
	FAILS(send(fd, "x", 1, MSG_NOSIGNAL), EPIPE);
	FAILS(listen(gate_new().ends[0], 1), ENOTSOCK);
	FAILS(listen(-1, 1), EBADF);
}

CASE(a_name_is_cut_to_its_room)
{
	struct address name = {.local = {0}, .length = 4};

	OK(getsockname(new_listener(), &name.any, &name.length));
	EQUAL(name.length, sizeof(name.v4));
	CHECK(name.v4.sin_port != 0);
	EQUAL(name.v4.sin_addr.s_addr, 0);
}

CASE(a_refused_socket_can_try_again)
{
	int server = bound_to(SOCK_STREAM, loopback(0));
	int client = tcp(0);

	FAILS(connect_to(client, name_of(server)), ECONNREFUSED);
	OK(listen(server, 1));
	OK(connect_to(client, name_of(server)));
	FAILS(connect_to(client, name_of(server)), EISCONN);
	FAILS(listen(client, 1), EINVAL);
	EQUAL(write(client, "first", 5), 5);
	SAME_TEXT(received(OK(accept(server, NULL, NULL)), 0, NULL), "first");
}

static int connect_without_blocking(int fd, struct address to)
{
	FAILS(connect_to(fd, to), EINPROGRESS);
	await_event(fd, POLLOUT);
	return get_option(fd, SOL_SOCKET, SO_ERROR);
}

CASE(nonblocking_connect)
{
	int server = bound_to(SOCK_STREAM, loopback(0));
	int client = tcp(SOCK_NONBLOCK);

	EQUAL(connect_without_blocking(tcp(SOCK_NONBLOCK), name_of(server)), ECONNREFUSED);
	OK(listen(server, 1));
	FAILS(connect_to(client, name_of(server)), EINPROGRESS);
	await_event(client, POLLOUT);
	EQUAL(get_option(client, SOL_SOCKET, SO_ERROR), 0);
	OK(connect_to(client, name_of(server)));
	FAILS(connect_to(client, name_of(server)), EISCONN);
}

static void watch(int epoll, int fd, uint32_t events)
{
	struct epoll_event event = {events | EPOLLET, {.fd = fd}};

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	OK(epoll_wait(epoll, &event, 1, 0));
}

static uint32_t next_edge(int epoll)
{
	struct epoll_event event;

	EQUAL(epoll_wait(epoll, &event, 1, -1), 1);
	return event.events;
}

CASE(epoll_from_before_listen_and_connect)
{
	int servers = OK(epoll_create1(0));
	int clients = OK(epoll_create1(0));
	int server = bound_to(SOCK_STREAM | SOCK_NONBLOCK, loopback(0));
	int client = tcp(SOCK_NONBLOCK);

	watch(servers, server, EPOLLIN | EPOLLOUT);
	watch(clients, client, EPOLLIN | EPOLLOUT);
	OK(listen(server, 8));
	EQUAL(events_now(server), 0);
	FAILS(connect_to(client, name_of(server)), EINPROGRESS);
	EQUAL(next_edge(clients), EPOLLOUT);
	EQUAL(next_edge(servers), EPOLLIN);
	connected_to(SOCK_STREAM, name_of(server));
	EQUAL(next_edge(servers), EPOLLIN);
	OK(accept(server, NULL, NULL));
	EQUAL(events_now(server), POLLIN);
	OK(accept(server, NULL, NULL));
	EQUAL(events_now(server), 0);
	FAILS(accept(server, NULL, NULL), EAGAIN);
}

CASE(half_close)
{
	struct pair pair = connection_to(SOCK_STREAM, new_listener());
	int unread = 0;

	EQUAL(write(pair.near, "request", 7), 7);
	OK(shutdown(pair.near, SHUT_WR));
	await_event(pair.far, POLLRDHUP);
	OK(ioctl(pair.far, FIONREAD, &unread));
	EQUAL(unread, 7);
	SAME_TEXT(read_rest(pair.far), "request");
	EQUAL(write(pair.far, "reply", 5), 5);
	close(pair.far);
	SAME_TEXT(read_rest(pair.near), "reply");
}

CASE(closing_with_data_unread_resets)
{
	struct pair pair = connection_to(SOCK_STREAM, new_listener());

	EQUAL(write(pair.near, "unread", 6), 6);
	await_event(pair.far, POLLIN);
	close(pair.far);
	SAME_TEXT(received(pair.near, 0, NULL), "<ECONNRESET>");
}

CASE(accept_flags)
{
	int listener = listening_on(SOCK_STREAM | SOCK_NONBLOCK, loopback(0), 8);

	for (int flags = 0; flags <= SOCK_NONBLOCK; flags += SOCK_NONBLOCK) {
		EQUAL(connect_without_blocking(tcp(SOCK_NONBLOCK), name_of(listener)), 0);
		await_event(listener, POLLIN);

		int fd = OK(accept4(listener, NULL, NULL, flags ? flags | SOCK_CLOEXEC : 0));

		EQUAL(fcntl(fd, F_GETFL) & O_NONBLOCK, flags);
		EQUAL(fcntl(fd, F_GETFD), flags ? FD_CLOEXEC : 0);
	}
	FAILS(accept4(listener, NULL, NULL, 1), EINVAL);
}

CASE(a_connection_outlasts_emfile)
{
	int listener = new_listener();
	int client = connected_to(SOCK_STREAM, name_of(listener));
	int spare = OK(dup(client));

	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)spare + 1, (rlim_t)spare + 1}));
	await_event(listener, POLLIN);
	FAILS(accept(listener, NULL, NULL), EMFILE);
	FAILS(socket(AF_INET, SOCK_STREAM, 0), EMFILE);
	close(spare);
	EQUAL(events_now(listener), POLLIN);
	SAME_TEXT(spelled(peer_of(OK(accept(listener, NULL, NULL)))), spelled(name_of(client)));
}

/* Linux sends the third client's SYN again after a second. */
CASE(a_full_backlog_holds_clients_back)
{
	int listener = listening_on(SOCK_STREAM, loopback(0), 1);
	int late = tcp(SOCK_NONBLOCK);
	int impatient = tcp(0);

	connected_to(SOCK_STREAM, name_of(listener));
	connected_to(SOCK_STREAM, name_of(listener));
	FAILS(connect_to(late, name_of(listener)), EINPROGRESS);
	FAILS(connect_to(late, name_of(listener)), EALREADY);
	EQUAL(events_now(late), 0);
	set_timeout(impatient, SO_SNDTIMEO, 20);
	FAILS(connect_to(impatient, name_of(listener)), EINPROGRESS);
	close(impatient);
	start_ticking(2000, 0);
	impatient = tcp(0);
	FAILS(connect_to(impatient, name_of(listener)), EINTR);
	stop_ticking();
	close(impatient);
	OK(accept(listener, NULL, NULL));
	OK(accept(listener, NULL, NULL));
	await_event(late, POLLOUT);
	EQUAL(get_option(late, SOL_SOCKET, SO_ERROR), 0);
	EQUAL(write(late, "late", 4), 4);
	SAME_TEXT(received(OK(accept(listener, NULL, NULL)), 0, NULL), "late");
}

static int sharing(int option)
{
	int fd = tcp(0);

	OK(set_option(fd, SOL_SOCKET, option, 1));
	return fd;
}

CASE(reuse_address)
{
	int first = sharing(SO_REUSEADDR);
	int second = sharing(SO_REUSEADDR);

	OK(bind_to(first, loopback(0)));
	FAILS(bind_to(tcp(0), name_of(first)), EADDRINUSE);
	FAILS(bind_to(tcp(0), ip_address("0.0.0.0", port_of(first))), EADDRINUSE);
	OK(bind_to(tcp(0), ip_address("127.0.0.2", port_of(first))));
	OK(bind_to(second, name_of(first)));
	OK(listen(first, 1));
	FAILS(listen(second, 1), EADDRINUSE);
	FAILS(bind_to(sharing(SO_REUSEADDR), name_of(first)), EADDRINUSE);
}

CASE(reuse_port_spreads_connections)
{
	const int listeners[] = {sharing(SO_REUSEPORT), sharing(SO_REUSEPORT)};

	OK(bind_to(listeners[0], loopback(0)));
	OK(bind_to(listeners[1], name_of(listeners[0])));
	OK(listen(listeners[0], 64));
	OK(listen(listeners[1], 64));
	for (int i = 0; i < 40; i++)
		connected_to(SOCK_STREAM, name_of(listeners[0]));
	await_event(listeners[0], POLLIN);
	await_event(listeners[1], POLLIN);
}

CASE(closing_frees_the_port)
{
	int listener = new_listener();
	int copy = OK(dup(listener));
	struct address name = name_of(listener);

	close(listener);
	FAILS(bind_to(tcp(0), name), EADDRINUSE);
	close(copy);
	listener = bound_to(SOCK_STREAM, name);
	FAILS(connect_to(tcp(0), name), ECONNREFUSED);
	OK(listen(listener, 1));
}

CASE(a_listener_lives_in_a_child_and_dies_with_it)
{
	int listener = new_listener();
	struct address name = name_of(listener);
	pid_t child = start_idle_child();

	close(listener);
	FAILS(bind_to(tcp(0), name), EADDRINUSE);

	int client = connected_to(SOCK_STREAM, name);

	OK(kill(child, SIGKILL));
	EQUAL(outcome(child), -SIGKILL);
	await_event(client, POLLRDHUP);
	OK(bind_to(sharing(SO_REUSEADDR), name));
}

CASE(a_listener_lives_in_a_message)
{
	int listener = new_listener();
	struct address name = name_of(listener);
	int ends[2];

	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	send_descriptor(ends[0], listener, NULL);
	close(listener);

	int client = connected_to(SOCK_STREAM, name);
	int server = OK(accept(receive_descriptor(ends[1]), NULL, NULL));

	SAME_TEXT(spelled(peer_of(server)), spelled(name_of(client)));
}

CASE(records_outlast_many_short_connections)
{
	int listener = new_listener();
	struct pair kept = connection_to(SOCK_STREAM, listener);
	int waiting = tcp(0);

	for (int i = 0; i < 700; i++) {
		struct pair brief = connection_to(SOCK_STREAM, listener);

		close(brief.far);
		close(brief.near);
	}
	SAME_TEXT(spelled(peer_of(kept.far)), spelled(name_of(kept.near)));
	SAME_TEXT(spelled(peer_of(kept.near)), spelled(name_of(listener)));
	OK(connect_to(waiting, name_of(listener)));
}

CASE(options)
{
	int listener = tcp(0);

	OK(set_option(listener, SOL_TCP, TCP_NODELAY, 5));
	OK(set_option(listener, SOL_SOCKET, SO_KEEPALIVE, 1));
	OK(set_option(listener, SOL_TCP, TCP_KEEPIDLE, 30));
	FAILS(set_option(listener, SOL_TCP, TCP_KEEPCNT, 0), EINVAL);
	FAILS(set_option(listener, SOL_TCP, 9999, 1), ENOPROTOOPT);
	FAILS(setsockopt(listener, SOL_TCP, TCP_NODELAY, "", 1), EINVAL);
	OK(bind_to(listener, loopback(0)));
	EQUAL(get_option(listener, SOL_SOCKET, SO_ACCEPTCONN), 0);
	OK(listen(listener, 1));
	EQUAL(get_option(listener, SOL_SOCKET, SO_ACCEPTCONN), 1);
	OK(set_option(listener, SOL_SOCKET, SO_SNDBUF, 30000));
	EQUAL(get_option(listener, SOL_SOCKET, SO_SNDBUF), 60000);
	EQUAL(events_now(listener), 0);

	struct pair pair = connection_to(SOCK_STREAM, listener);
	struct tcp_info info;

	EQUAL(get_option(pair.near, SOL_TCP, TCP_NODELAY), 0);
	EQUAL(get_option(pair.far, SOL_TCP, TCP_NODELAY), 1);
	EQUAL(get_option(pair.far, SOL_TCP, TCP_KEEPIDLE), 30);
	EQUAL(get_option(pair.far, SOL_SOCKET, SO_KEEPALIVE), 1);
	EQUAL(get_option(pair.far, SOL_SOCKET, SO_SNDBUF), 60000);
	EQUAL(get_option(pair.far, SOL_SOCKET, SO_TYPE), SOCK_STREAM);
	EQUAL(get_option(pair.far, SOL_SOCKET, SO_DOMAIN), AF_INET);
	EQUAL(get_option(pair.far, SOL_SOCKET, SO_PROTOCOL), IPPROTO_TCP);
	OK(getsockopt(pair.near, SOL_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}));
	EQUAL(info.tcpi_state, TCP_ESTABLISHED);
}

CASE(timeouts)
{
	int listener = new_listener();

	set_timeout(listener, SO_RCVTIMEO, 20);
	FAILS(accept(listener, NULL, NULL), EAGAIN);

	int client = connected_to(SOCK_STREAM, name_of(listener));

	await_event(listener, POLLIN);
	SAME_TEXT(received(OK(accept(listener, NULL, NULL)), 0, NULL), "<EAGAIN>");
	close(client);
	set_timeout(listener, SO_RCVTIMEO, 999);
	start_ticking(2000, SA_RESTART);
	FAILS(accept(listener, NULL, NULL), EINTR);
}

CASE(signals_interrupt_waits)
{
	int listener = new_listener();
	struct pair pair = connection_to(SOCK_STREAM, listener);

	start_ticking(2000, 0);
	FAILS(accept(listener, NULL, NULL), EINTR);
	SAME_TEXT(received(pair.far, 0, NULL), "<EINTR>");
}

CASE(signals_do_not_fail_calls_that_never_wait)
{
	int listener = listening_on(SOCK_STREAM | SOCK_NONBLOCK, loopback(0), 8);
	struct address closed = name_of(bound_to(SOCK_STREAM, loopback(0)));
	int fd = connected_to(SOCK_STREAM, name_of(new_listener()));

	start_ticking(300, 0);
	while (ticks < 200) {
		int client = tcp(SOCK_NONBLOCK);

		CHECK(connect_to(client, closed) < 0 && errno != EINTR);
		close(client);
		FAILS(accept(listener, NULL, NULL), EAGAIN);
		SAME_TEXT(received(fd, MSG_DONTWAIT, NULL), "<EAGAIN>");
	}
}

CASE(accept_restarts)
{
	int listener = new_listener();
	struct gate gate = tick_gate();
	pid_t child = start_child();

	if (child == 0) {
		for (int i = 0; i < 5; i++)
			gate_pass(gate);
		connected_to(SOCK_STREAM, name_of(listener));
		_exit(0);
	}
	start_ticking(2000, SA_RESTART);
	OK(accept(listener, NULL, NULL));
	EQUAL(outcome(child), 0);
}

static void *accept_one(void *listener)
{
	return (void *)(long)(accept(*(int *)listener, NULL, NULL) < 0 ? errno : 0);
}

CASE(many_threads_wait_in_accept)
{
	int listener = listening_on(SOCK_STREAM, loopback(0), 128);
	pthread_t threads[100];

	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		threads[i] = start_thread(accept_one, &listener);
	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		connected_to(SOCK_STREAM, name_of(listener));
	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		EQUAL(join_thread(threads[i]), 0);
}

CASE(shutdown_ends_accept)
{
	int listener = new_listener();
	pthread_t thread = start_thread(accept_one, &listener);

	usleep(10000); /* either order must work; this makes the harder one likely */
	OK(shutdown(listener, SHUT_RD));
	EQUAL(join_thread(thread), EINVAL);
}

CASE(nothing_can_be_sent_after_a_refusal)
{
	int closed = bound_to(SOCK_STREAM, loopback(0));
	int fd = tcp(0);

	OK(signal(SIGPIPE, SIG_IGN));
	FAILS(connect_to(fd, name_of(closed)), ECONNREFUSED);
	FAILS(write(fd, "x", 1), EPIPE);
	FAILS(send(fd, "x", 1, 0), EPIPE);
}

CASE(an_address_is_ignored_once_connected)
{
	struct pair pair = connection_to(SOCK_STREAM, new_listener());

	EQUAL(send_to(pair.near, "here", name_of(pair.near)), 4);
	SAME_TEXT(received(pair.far, 0, NULL), "here");
}

static int state_of(int fd)
{
	struct tcp_info info;

	OK(getsockopt(fd, SOL_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}));
	return info.tcpi_state;
}

CASE(info_follows_the_state)
{
	int listener = new_listener();
	struct pair pair = connection_to(SOCK_STREAM, listener);

	EQUAL(state_of(listener), TCP_LISTEN);
	EQUAL(state_of(pair.near), TCP_ESTABLISHED);
	close(pair.far);
	await_event(pair.near, POLLIN);
	EQUAL(state_of(pair.near), TCP_CLOSE_WAIT);
}

CASE(no_device_is_bound)
{
	char name[16];
	socklen_t length = sizeof(name);

	OK(getsockopt(tcp(0), SOL_SOCKET, SO_BINDTODEVICE, name, &length));
	EQUAL(length, 0);
}
