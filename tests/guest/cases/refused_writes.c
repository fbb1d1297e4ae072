/* Plain writes that Linux refuses. They must fail on every descriptor, and leave no trace. */
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "tests/guest/network.h"

static volatile sig_atomic_t signals[NSIG];

static void count_signal(int number)
{
	signals[number]++;
}

static int new_socket(int family, int type)
{
	handle_signal(SIGPIPE, count_signal, 0);
	handle_signal(SIGCONT, count_signal, 0);
	return (int)OK(socket(family, type, 0));
}

/* A duplicate has the lowest free number, which cordon does not trap. */
static int moved(int fd)
{
	const int copy = OK(dup(fd));

	close(fd);
	return copy;
}

static int udp_server(void)
{
	return bound_to(SOCK_DGRAM, ip_address("127.0.0.1", 0));
}

static void check_every_write_fails(int fd, int error)
{
	struct iovec piece = {"x", 1};

	FAILS(write(fd, "x", 1), error);
	FAILS(writev(fd, &piece, 1), error);
	FAILS(pwritev2(fd, &piece, 1, -1, 0), error);
	FAILS(send(fd, "x", 1, 0), error);
	FAILS(sendmsg(fd, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, 0), error);
	FAILS(send(fd, "x", 1, MSG_NOSIGNAL), error);
	EQUAL(signals[SIGPIPE], error == EPIPE ? 5 : 0);
	EQUAL(signals[SIGCONT], 0);
	signals[SIGPIPE] = 0;
}

CASE(without_a_peer)
{
	for (int flags = 0; flags <= SOCK_NONBLOCK; flags += SOCK_NONBLOCK) {
		check_every_write_fails(new_socket(AF_INET, SOCK_STREAM | flags), EPIPE);
		check_every_write_fails(new_socket(AF_UNIX, SOCK_STREAM | flags), ENOTCONN);
		check_every_write_fails(new_socket(AF_UNIX, SOCK_SEQPACKET | flags), ENOTCONN);
		check_every_write_fails(moved(new_socket(AF_INET, SOCK_DGRAM | flags)),
					EDESTADDRREQ);
		check_every_write_fails(moved(new_socket(AF_UNIX, SOCK_DGRAM | flags)), ENOTCONN);
	}
}

FILE_CASE(large_writes_and_sendfile)
{
	const int fd = new_socket(AF_INET, SOCK_STREAM);
	const int file = OK(open("file", O_RDONLY));

	FAILS(write(fd, repeated("x", 8 << 20), 8 << 20), EPIPE);
	FAILS(sendfile(fd, file, NULL, 5), EPIPE);
}

CASE(the_signal_kills)
{
	const pid_t child = start_child();

	if (child == 0) {
		signal(SIGPIPE, SIG_DFL);
		_exit(write(socket(AF_INET, SOCK_STREAM, 0), "x", 1) < 0);
	}
	EQUAL(outcome(child), -SIGPIPE);
}

static void *write_in_thread(void *fd)
{
	check_every_write_fails(*(int *)fd, EPIPE);
	return NULL;
}

CASE(in_another_thread_or_a_child)
{
	int fd = new_socket(AF_INET, SOCK_STREAM);

	join_thread(start_thread(write_in_thread, &fd));

	const pid_t child = start_child();

	if (child == 0) {
		check_every_write_fails(fd, EPIPE);
		_exit(0);
	}
	EQUAL(outcome(child), 0);
	EQUAL(signals[SIGCONT], 0);
}

CASE(the_socket_can_still_connect)
{
	const int listener = listening_on(SOCK_STREAM, ip_address("127.0.0.1", 0), 8);
	const int fd = new_socket(AF_INET, SOCK_STREAM);
	const int copy = OK(dup(fd));
	const int epoll = OK(epoll_create1(0));
	struct epoll_event event = {EPOLLIN, {0}};

	OK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	FAILS(write(fd, "early", 5), EPIPE);
	OK(connect_to(fd, name_of(listener)));
	EQUAL(write(copy, "late", 4), 4);

	const int server = OK(accept(listener, NULL, NULL));

	SAME_TEXT(received(server, 0, NULL), "late");
	EQUAL(fcntl(server, F_GETOWN), 0);
	EQUAL(fcntl(server, F_GETFL) & O_ASYNC, 0);
	EQUAL(write(server, "back", 4), 4);
	EQUAL(epoll_wait(epoll, &event, 1, -1), 1);
}

CASE(after_a_refused_connection_or_a_disconnect)
{
	const int stream = new_socket(AF_UNIX, SOCK_STREAM);
	const int server = udp_server();
	const int udp = moved(connected_to(SOCK_DGRAM, name_of(server)));

	FAILS(connect_to(stream, unix_address("@cordon-nobody")), ECONNREFUSED);
	check_every_write_fails(stream, ENOTCONN);
	EQUAL(write(udp, "sent", 4), 4);
	OK(connect_to(udp,
		      (struct address){.any = {AF_UNSPEC}, .length = sizeof(struct sockaddr)}));
	check_every_write_fails(udp, EDESTADDRREQ);
	SAME_TEXT(received(server, 0, NULL), "sent");
	SAME_TEXT(received(server, MSG_DONTWAIT, NULL), "<EAGAIN>");
}

CASE(while_a_connection_is_pending)
{
	const int listener = listening_on(SOCK_STREAM, ip_address("127.0.0.1", 0), 1);
	const int late = new_socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK);

	connected_to(SOCK_STREAM, name_of(listener));
	connected_to(SOCK_STREAM, name_of(listener));
	FAILS(connect_to(late, name_of(listener)), EINPROGRESS);
	FAILS(write(late, "x", 1), EAGAIN);
}

CASE(many_datagram_sockets)
{
	const int server = udp_server();
	const char *data = repeated("x", 70000);

	for (int i = 0; i < 100; i++) {
		const int fd = new_socket(AF_INET, SOCK_DGRAM);

		FAILS(write(fd, "x", 1), EDESTADDRREQ);
		OK(connect_to(fd, name_of(server)));
		OK(set_option(fd, SOL_SOCKET, SO_SNDBUF, i % 2 ? 100000 : 4096));
		EQUAL(get_option(fd, SOL_SOCKET, SO_SNDBUF), i % 2 ? 200000 : 8192);
		FAILS(write(fd, data, 65508), EMSGSIZE);
		FAILS(write(fd, data, 70000), EMSGSIZE);
		EQUAL(write(fd, data, 65506), 65506);
		EQUAL(recv(server, NULL, 0, MSG_TRUNC), 65506);
	}
}

CASE(under_a_low_limit_on_descriptors)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}));
	check_every_write_fails(new_socket(AF_INET, SOCK_DGRAM), EDESTADDRREQ);
}

CASE(after_the_receiver_has_been_full)
{
	const int fd = moved(udp_server());
	const char *data = repeated("x", 60000);

	for (int i = 0; i < 100; i++)
		OK(send_to(fd, data, name_of(fd)));
	while (received(fd, MSG_DONTWAIT, NULL)[0] == 'x')
		continue;
	FAILS(write(fd, "x", 1), EDESTADDRREQ);
}

CASE(a_unix_peer_has_gone)
{
	const int server = bound_to(SOCK_DGRAM, unix_address("@cordon-test"));
	const int fd = moved(connected_to(SOCK_DGRAM, name_of(server)));

	close(server);
	/* This makes cordon look for closed sockets now, and not in a tenth of a second. */
	bound_to(SOCK_DGRAM, unix_address("@cordon-test"));
	FAILS(write(fd, "x", 1), ECONNREFUSED);
}
