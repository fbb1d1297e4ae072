/* Socket options. */
#include <netinet/tcp.h>

#include "tests/unit/sockets_test.h"

static void a_socket_tells_what_was_asked_for(void **state)
{
	const int udp = guest_socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK);

	(void)state;
	assert_int_equal(guest_get(udp, SOL_SOCKET, SO_DOMAIN), AF_INET);
	assert_int_equal(guest_get(udp, SOL_SOCKET, SO_TYPE), SOCK_DGRAM);
	assert_int_equal(guest_get(udp, SOL_SOCKET, SO_PROTOCOL), IPPROTO_UDP);
	assert_int_equal(guest_get(udp, SOL_SOCKET, SO_ACCEPTCONN), 0);
	assert_int_equal(guest_get(listening_socket(ANY_PORT, 1), SOL_SOCKET, SO_ACCEPTCONN), 1);
}

static void a_value_is_checked_and_kept(void **state)
{
	const int fd = guest_socket(AF_INET, SOCK_STREAM);

	(void)state;
	assert_int_equal(guest_set(fd, SOL_TCP, TCP_KEEPCNT, 127), 0);
	assert_int_equal(guest_set(fd, SOL_TCP, TCP_KEEPCNT, 128), -EINVAL);
	assert_int_equal(guest_set(fd, SOL_TCP, TCP_KEEPCNT, 0), -EINVAL);
	assert_int_equal(guest_get(fd, SOL_TCP, TCP_KEEPCNT), 127);
	assert_int_equal(guest_get(fd, SOL_TCP, TCP_NODELAY), 0);
	assert_int_equal(guest_set(fd, SOL_TCP, TCP_NODELAY, 7), 0);
	assert_int_equal(guest_get(fd, SOL_TCP, TCP_NODELAY), 1);
}

static void an_option_of_another_protocol_is_refused(void **state)
{
	(void)state;
	assert_int_equal(guest_set(guest_socket(AF_INET, SOCK_DGRAM), SOL_TCP, TCP_NODELAY, 1),
			 -ENOPROTOOPT);
	assert_int_equal(guest_set(guest_socket(AF_UNIX, SOCK_STREAM), SOL_TCP, TCP_NODELAY, 1),
			 -EOPNOTSUPP);
}

static void v6only_is_fixed_by_bind(void **state)
{
	(void)state;
	assert_int_equal(
		guest_set(bound_socket(SOCK_STREAM, ip("::", 0)), SOL_IPV6, IPV6_V6ONLY, 1),
		-EINVAL);
}

static void an_accepted_socket_inherits_from_its_listener(void **state)
{
	const int listener = listening_socket(ANY_PORT, 1);
	struct net_address peer;

	(void)state;
	assert_int_equal(guest_set(listener, SOL_TCP, TCP_NODELAY, 1), 0);
	assert_int_equal(guest_set(listener, SOL_SOCKET, SO_KEEPALIVE, 1), 0);
	assert_int_equal(guest_set(listener, SOL_SOCKET, SO_SNDBUF, 20000), 0);
	client_of(listener);

	const int server = guest_accept(listener, &peer);

	assert_int_equal(guest_get(server, SOL_TCP, TCP_NODELAY), 1);
	assert_int_equal(guest_get(server, SOL_SOCKET, SO_KEEPALIVE), 1);
	assert_int_equal(guest_get(server, SOL_SOCKET, SO_SNDBUF), 40000);
}

static void a_unix_connection_tells_its_peers_process(void **state)
{
	const int listener = listening_socket(abstract("peer"), 1);
	const int client = client_of(listener);
	const pid_t pid = on_linux ? getpid() : RIG_PID;
	struct net_address peer;

	(void)state;
	/* The process id is the first field of struct ucred. */
	assert_int_equal(guest_get(client, SOL_SOCKET, SO_PEERCRED), pid);
	assert_int_equal(guest_get(guest_accept(listener, &peer), SOL_SOCKET, SO_PEERCRED), pid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKETS_TEST(a_socket_tells_what_was_asked_for),
		SOCKETS_TEST(a_value_is_checked_and_kept),
		SOCKETS_TEST(an_option_of_another_protocol_is_refused),
		SOCKETS_TEST(v6only_is_fixed_by_bind),
		SOCKETS_TEST(an_accepted_socket_inherits_from_its_listener),
		SOCKETS_TEST(a_unix_connection_tells_its_peers_process),
	};

	return cmocka_run_group_tests(tests, set_up_sockets, NULL);
}
