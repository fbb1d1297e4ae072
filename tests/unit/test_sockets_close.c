/* Noticing closed sockets, although close(2) is never seen. */
#include "base/seqpacket.h"
#include "tests/unit/sockets_test.h"

static void closing_frees_the_port(void **state)
{
	const int fd = listening_socket(ANY_PORT, 1);
	const struct net_address name = guest_name(fd);

	(void)state;
	close(fd);
	assert_int_equal(guest_bind(guest_socket(AF_INET, SOCK_STREAM), name), 0);
}

static void a_copy_keeps_the_socket_open(void **state)
{
	const int fd = listening_socket(ANY_PORT, 1);
	const struct net_address name = guest_name(fd);
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, GUEST_FD_END - 1);

	(void)state;
	close(fd);
	assert_int_equal(guest_bind(guest_socket(AF_INET, SOCK_STREAM), name), -EADDRINUSE);
	client_of(copy);
}

static void a_connected_socket_keeps_its_name_until_it_is_closed(void **state)
{
	const int client = bound_socket(SOCK_STREAM, abstract("client"));
	const int next = guest_socket(AF_UNIX, SOCK_STREAM);

	(void)state;
	listening_socket(abstract("server"), 1);
	assert_int_equal(guest_connect(client, abstract("server")), 0);
	assert_int_equal(guest_bind(next, abstract("client")), -EADDRINUSE);
	close(client);
	assert_int_equal(guest_bind(next, abstract("client")), 0);
}

static void a_closed_listener_hangs_up_on_its_queue(void **state)
{
	const int listener = listening_socket(abstract("server"), 1);
	const int client = client_of(listener);

	(void)state;
	close(listener);
	assert_int_equal(guest_connect(guest_socket(AF_UNIX, SOCK_STREAM), abstract("server")),
			 -ECONNREFUSED);
	assert_true(polls(client, POLLHUP));
}

static void a_closed_listener_is_noticed_with_no_further_call(void **state)
{
	const int listener = listening_socket(abstract("server"), 1);
	const int client = client_of(listener);

	(void)state;
	close(listener);
	/* This serves until the listener's record has gone, however many rounds that takes. */
	while (!LIST_EMPTY(&socket_table()->held))
		net_serve();
	assert_true(polls(client, POLLHUP));
}

static void a_socket_in_a_message_stays_open(void **state)
{
	const int fd = listening_socket(ANY_PORT, 1);
	const struct net_address name = guest_name(fd);
	const int carrier = client_of(listening_socket(abstract("carrier"), 1));

	(void)state;
	net_note_passing(caller, fd);
	assert_int_equal(seqpacket_send((struct host_fd){carrier}, "x", 1,
					&(struct passed_fds){{{fd}}, 1}, 0),
			 0);
	close(fd);
	assert_int_equal(guest_bind(guest_socket(AF_INET, SOCK_STREAM), name), -EADDRINUSE);
}

static void a_datagram_outlasts_its_sender(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, abstract("receiver"));
	const int sender = bound_socket(SOCK_DGRAM, abstract("sender"));

	(void)state;
	assert_int_equal(guest_connect(sender, abstract("receiver")), 0);
	assert_int_equal(write(sender, "x", 1), 1);
	close(sender);
	bound_socket(SOCK_DGRAM, abstract("sender"));
	assert_string_equal(guest_receive(receiver, 1, 0).data, "x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKETS_TEST(closing_frees_the_port),
		SOCKETS_TEST(a_copy_keeps_the_socket_open),
		SOCKETS_TEST(a_connected_socket_keeps_its_name_until_it_is_closed),
		SOCKETS_TEST(a_closed_listener_hangs_up_on_its_queue),
		SOCKETS_TEST(a_closed_listener_is_noticed_with_no_further_call),
		SOCKETS_TEST(a_socket_in_a_message_stays_open),
		SOCKETS_TEST(a_datagram_outlasts_its_sender),
	};

	return cmocka_run_group_tests(tests, set_up_sockets, NULL);
}
