/* Addresses, ports and Unix names. */
#include "tests/unit/sockets_test.h"

static void an_unbound_socket_has_an_empty_name(void **state)
{
	(void)state;
	assert_address(guest_name(guest_socket(AF_INET, SOCK_STREAM)), ip("0.0.0.0", 0));
	assert_address(guest_name(guest_socket(AF_INET6, SOCK_DGRAM)), ip("::", 0));
	assert_int_equal(guest_name(guest_socket(AF_UNIX, SOCK_STREAM)).length,
			 sizeof(sa_family_t));
}

static void a_bad_address_is_refused(void **state)
{
	const int fd = guest_socket(AF_INET, SOCK_STREAM);
	struct net_address cut = ANY_PORT;

	(void)state;
	cut.length--;
	assert_int_equal(guest_bind(fd, cut), -EINVAL);
	assert_int_equal(guest_bind(fd, ip("::1", 0)), -EAFNOSUPPORT);
	assert_int_equal(guest_bind(guest_socket(AF_UNIX, SOCK_STREAM), ANY_PORT), -EINVAL);
}

static void only_an_own_address_can_be_bound(void **state)
{
	const int fd = guest_socket(AF_INET, SOCK_STREAM);

	(void)state;
	assert_int_equal(guest_bind(fd, ip("203.0.113.1", 0)), -EADDRNOTAVAIL);
	assert_int_equal(guest_bind(fd, ip("127.9.8.7", 0)), 0);
	assert_address(guest_name(fd), ip("127.9.8.7", port_of(guest_name(fd))));
}

static void port_zero_picks_a_free_port_once(void **state)
{
	const int one = bound_socket(SOCK_STREAM, ANY_PORT);
	const int other = bound_socket(SOCK_STREAM, ANY_PORT);

	(void)state;
	assert_in_range(port_of(guest_name(one)), 32768, 60999);
	assert_int_not_equal(port_of(guest_name(one)), port_of(guest_name(other)));
	assert_int_equal(guest_bind(one, ANY_PORT), -EINVAL);
}

static void a_port_is_taken_for_one_address_and_protocol(void **state)
{
	const struct net_address taken = guest_name(bound_socket(SOCK_STREAM, ANY_PORT));
	const int fd = guest_socket(AF_INET, SOCK_STREAM);

	(void)state;
	assert_int_equal(guest_bind(fd, taken), -EADDRINUSE);
	assert_int_equal(guest_bind(fd, ip("0.0.0.0", port_of(taken))), -EADDRINUSE);
	assert_int_equal(guest_bind(fd, ip("127.0.0.2", port_of(taken))), 0);
	assert_int_equal(guest_bind(guest_socket(AF_INET, SOCK_DGRAM), taken), 0);
}

static void the_ipv6_wildcard_covers_ipv4_unless_told_not_to(void **state)
{
	const uint16_t port = port_of(guest_name(bound_socket(SOCK_STREAM, ANY_PORT)));
	const int fd = guest_socket(AF_INET6, SOCK_STREAM);

	(void)state;
	assert_int_equal(guest_bind(fd, ip("::", port)), -EADDRINUSE);
	assert_int_equal(guest_set(fd, SOL_IPV6, IPV6_V6ONLY, 1), 0);
	assert_int_equal(guest_bind(fd, ip("::", port)), 0);
}

static void reuseaddr_shares_a_port_until_one_listens(void **state)
{
	const int one = guest_socket(AF_INET, SOCK_STREAM);
	const int other = guest_socket(AF_INET, SOCK_STREAM);

	(void)state;
	assert_int_equal(guest_set(one, SOL_SOCKET, SO_REUSEADDR, 1), 0);
	assert_int_equal(guest_set(other, SOL_SOCKET, SO_REUSEADDR, 1), 0);
	assert_int_equal(guest_bind(one, ANY_PORT), 0);
	assert_int_equal(guest_bind(other, guest_name(one)), 0);
	assert_int_equal(guest_listen(one, 1), 0);
	assert_int_equal(guest_listen(other, 1), -EADDRINUSE);
}

static void an_abstract_name_is_taken_for_one_type(void **state)
{
	(void)state;
	bound_socket(SOCK_STREAM, abstract("name"));
	assert_int_equal(guest_bind(guest_socket(AF_UNIX, SOCK_STREAM), abstract("name")),
			 -EADDRINUSE);
	assert_address(guest_name(bound_socket(SOCK_DGRAM, abstract("name"))), abstract("name"));
}

static void an_empty_unix_address_gets_five_hexadecimal_digits(void **state)
{
	const struct net_address empty = {.length = sizeof(sa_family_t), .family = AF_UNIX};
	const struct net_address name = guest_name(bound_socket(SOCK_DGRAM, empty));

	(void)state;
	assert_int_equal(name.length, sizeof(sa_family_t) + 6);
	assert_int_equal(strspn(name.local.sun_path + 1, "0123456789abcdef"), 5);
}

static void a_path_leads_to_its_socket_and_outlasts_it(void **state)
{
	const struct rig *rig = *state;
	scoped_free char *text = text_format("%s/project/socket", rig->root);
	struct net_address path = {.length = sizeof(path.local), .local = {.sun_family = AF_UNIX}};

	skip_on_linux("the rig's tree must stay as it was made");
	memcpy(path.local.sun_path, text, strlen(text));

	const int listener = listening_socket(path, 1);

	assert_int_equal(guest_name(listener).length, sizeof(sa_family_t) + strlen(text) + 1);
	assert_int_equal(guest_connect(guest_socket(AF_UNIX, SOCK_DGRAM), path), -EPROTOTYPE);
	client_of(listener);
	close(listener);
	assert_int_equal(guest_connect(guest_socket(AF_UNIX, SOCK_STREAM), path), -ECONNREFUSED);
	assert_int_equal(guest_bind(guest_socket(AF_UNIX, SOCK_STREAM), path), -EADDRINUSE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKETS_TEST(an_unbound_socket_has_an_empty_name),
		SOCKETS_TEST(a_bad_address_is_refused),
		SOCKETS_TEST(only_an_own_address_can_be_bound),
		SOCKETS_TEST(port_zero_picks_a_free_port_once),
		SOCKETS_TEST(a_port_is_taken_for_one_address_and_protocol),
		SOCKETS_TEST(the_ipv6_wildcard_covers_ipv4_unless_told_not_to),
		SOCKETS_TEST(reuseaddr_shares_a_port_until_one_listens),
		SOCKETS_TEST(an_abstract_name_is_taken_for_one_type),
		SOCKETS_TEST(an_empty_unix_address_gets_five_hexadecimal_digits),
		SOCKETS_TEST(a_path_leads_to_its_socket_and_outlasts_it),
	};

	return cmocka_run_group_tests(tests, set_up_sockets, NULL);
}
