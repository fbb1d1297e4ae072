/* Listening, connecting and accepting. */
#include "tests/unit/sockets_test.h"

static void both_ends_agree_on_the_names_and_carry_data(void **state)
{
	const int listener = listening_socket(ip("127.0.0.2", 0), 1);
	const int client = client_of(listener);
	struct net_address peer;
	const int server = guest_accept(listener, &peer);
	char byte = 0;

	(void)state;
	assert_address(peer, guest_name(client));
	assert_address(peer, ip("127.0.0.1", port_of(peer)));
	assert_address(guest_name(server), guest_name(listener));
	assert_int_equal(guest_peer(client, &peer), 0);
	assert_address(peer, guest_name(listener));
	assert_int_equal(write(client, "x", 1), 1);
	assert_int_equal(read(server, &byte, 1), 1);
	assert_int_equal(byte, 'x');
}

static void an_ipv6_listener_sees_an_ipv4_client_mapped(void **state)
{
	const int listener = listening_socket(ip("::ffff:127.0.0.1", 0), 1);
	const int client = guest_socket(AF_INET, SOCK_STREAM);
	struct net_address peer;

	(void)state;
	assert_int_equal(guest_connect(client, ip("127.0.0.1", port_of(guest_name(listener)))), 0);
	assert_true(guest_accept(listener, &peer) >= 0);
	assert_address(peer, ip("::ffff:127.0.0.1", port_of(guest_name(client))));
}

static void a_listener_polls_readable_while_connections_wait(void **state)
{
	const int listener = listening_socket(ANY_PORT, 2);
	struct net_address peer;

	(void)state;
	assert_false(polls(listener, POLLIN | POLLOUT));

	const int clients[] = {client_of(listener), client_of(listener)};

	for (size_t i = 0; i < ARRAY_LENGTH(clients); i++) {
		assert_true(polls(listener, POLLIN));
		assert_true(guest_accept(listener, &peer) >= 0);
		assert_address(peer, guest_name(clients[i]));
	}
	assert_false(polls(listener, POLLIN));
	assert_int_equal(guest_accept(listener, &peer), -EAGAIN);
}

static void a_refused_socket_can_try_again(void **state)
{
	const int server = bound_socket(SOCK_STREAM, ANY_PORT);
	const int client = guest_socket(AF_INET, SOCK_STREAM);

	(void)state;
	assert_int_equal(guest_connect(client, guest_name(server)), -ECONNREFUSED);
	assert_int_equal(guest_listen(server, 1), 0);
	assert_int_equal(guest_connect(client, guest_name(server)), 0);
	assert_int_equal(guest_connect(client, guest_name(server)), -EISCONN);
}

static void a_nonblocking_connect_reports_in_steps(void **state)
{
	const struct net_address address = guest_name(listening_socket(ANY_PORT, 1));
	const int client = guest_socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK);

	(void)state;
	assert_int_equal(guest_connect(client, address), -EINPROGRESS);
	assert_true(polls(client, POLLOUT));
	assert_int_equal(guest_get(client, SOL_SOCKET, SO_ERROR), 0);
	assert_int_equal(guest_connect(client, address), 0);
	assert_int_equal(guest_connect(client, address), -EISCONN);
}

static void a_client_waits_behind_a_full_backlog(void **state)
{
	const int listener = listening_socket(ANY_PORT, 0);
	const int late = guest_socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK);
	struct net_address peer;

	(void)state;
	client_of(listener);
	assert_int_equal(guest_connect(late, guest_name(listener)), -EINPROGRESS);
	assert_int_equal(guest_connect(late, guest_name(listener)), -EALREADY);
	assert_false(polls(late, POLLOUT));
	assert_true(guest_accept(listener, &peer) >= 0);
	/* Linux lets it in when it sends its SYN again. */
	assert_int_equal(
		poll(&(struct pollfd){.fd = late, .events = POLLOUT}, 1, on_linux ? -1 : 0), 1);
	assert_int_equal(guest_peer(late, &peer), 0);
}

static void a_unix_client_is_told_of_a_full_backlog(void **state)
{
	const int listener = listening_socket(abstract("full"), 0);

	(void)state;
	client_of(listener);
	assert_int_equal(
		guest_connect(guest_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK), abstract("full")),
		-EAGAIN);
}

static void a_call_in_the_wrong_state_is_refused(void **state)
{
	const int fresh = guest_socket(AF_UNIX, SOCK_STREAM);
	struct net_address peer;

	(void)state;
	assert_int_equal(guest_listen(fresh, 1), -EINVAL);
	assert_int_equal(guest_accept(fresh, &peer), -EINVAL);
	assert_int_equal(guest_peer(fresh, &peer), -ENOTCONN);
	assert_int_equal(guest_listen(guest_socket(AF_INET, SOCK_DGRAM), 1), -EOPNOTSUPP);
	assert_int_equal(guest_listen(client_of(listening_socket(ANY_PORT, 1)), 1), -EINVAL);
	assert_int_equal(guest_listen(GUEST_FD_END, 1), -EBADF);
}

static void a_blocking_accept_sleeps_until_a_client_comes(void **state)
{
	const int listener = bound_socket(SOCK_STREAM, ANY_PORT);
	struct net_address peer;

	(void)state;
	skip_on_linux("the call would block");
	assert_int_equal(guest_listen(listener, 1), 0);
	assert_int_equal(guest_accept(listener, &peer), VFS_WAIT);
	assert_false(vfs_wait_over(caller.task->wait));
	client_of(listener);
	assert_true(vfs_wait_over(caller.task->wait));
	assert_true(guest_accept(listener, &peer) >= 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKETS_TEST(both_ends_agree_on_the_names_and_carry_data),
		SOCKETS_TEST(an_ipv6_listener_sees_an_ipv4_client_mapped),
		SOCKETS_TEST(a_listener_polls_readable_while_connections_wait),
		SOCKETS_TEST(a_refused_socket_can_try_again),
		SOCKETS_TEST(a_nonblocking_connect_reports_in_steps),
		SOCKETS_TEST(a_client_waits_behind_a_full_backlog),
		SOCKETS_TEST(a_unix_client_is_told_of_a_full_backlog),
		SOCKETS_TEST(a_call_in_the_wrong_state_is_refused),
		SOCKETS_TEST(a_blocking_accept_sleeps_until_a_client_comes),
	};

	return cmocka_run_group_tests(tests, set_up_sockets, NULL);
}
