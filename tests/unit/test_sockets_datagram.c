/* UDP, Unix datagrams and netlink. */
#include <linux/rtnetlink.h>

#include "tests/unit/sockets_test.h"

static void datagrams_keep_their_bounds_and_senders(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, ANY_PORT);
	const int one = bound_socket(SOCK_DGRAM, ip("127.0.0.2", 0));
	const int other = guest_socket(AF_INET, SOCK_DGRAM);

	(void)state;
	assert_int_equal(guest_send(one, "first", 5, guest_name(receiver)), 0);
	assert_int_equal(guest_send(other, "second", 6, guest_name(receiver)), 0);
	assert_int_equal(guest_receive(receiver, 0, MSG_PEEK).size, 5);

	struct received got = guest_receive(receiver, 2, 0);

	assert_string_equal(got.data, "fi");
	assert_address(got.from, guest_name(one));
	got = guest_receive(receiver, 64, 0);
	assert_string_equal(got.data, "second");
	assert_address(got.from, ip("127.0.0.1", port_of(guest_name(other))));
	assert_int_equal(guest_receive(receiver, 64, 0).size, -EAGAIN);
}

static void a_plain_read_does_not_confuse_the_senders(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, ANY_PORT);
	const int senders[] = {bound_socket(SOCK_DGRAM, ANY_PORT),
			       bound_socket(SOCK_DGRAM, ANY_PORT)};
	char byte;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(senders); i++)
		assert_int_equal(guest_send(senders[i], "x", 1, guest_name(receiver)), 0);
	assert_int_equal(read(receiver, &byte, 1), 1);
	assert_address(guest_receive(receiver, 1, 0).from, guest_name(senders[1]));
}

static void a_plain_write_reaches_the_peer(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, ANY_PORT);
	const int sender = guest_socket(AF_INET, SOCK_DGRAM);

	(void)state;
	assert_int_equal(guest_send(sender, "x", 1, TO_PEER), -EDESTADDRREQ);
	assert_int_equal(guest_connect(sender, guest_name(receiver)), 0);
	assert_int_equal(write(sender, "x", 1), 1);
	assert_address(guest_receive(receiver, 1, 0).from, guest_name(sender));
}

static void a_connected_socket_hears_only_its_peer(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, ANY_PORT);
	const int stranger = guest_socket(AF_INET, SOCK_DGRAM);

	(void)state;
	assert_int_equal(guest_connect(receiver, guest_name(bound_socket(SOCK_DGRAM, ANY_PORT))),
			 0);
	assert_int_equal(guest_connect(stranger, guest_name(receiver)), 0);
	assert_int_equal(guest_send(stranger, "x", 1, TO_PEER), 0);
	assert_int_equal(guest_receive(receiver, 1, 0).size, -EAGAIN);
	assert_int_equal(guest_receive(stranger, 1, 0).size, -ECONNREFUSED);
	assert_int_equal(guest_receive(stranger, 1, 0).size, -EAGAIN);
}

static void disconnecting_gives_up_an_automatic_name(void **state)
{
	const struct net_address nobody = {.length = sizeof(sa_family_t), .family = AF_UNSPEC};
	const int fd = guest_socket(AF_INET, SOCK_DGRAM);

	(void)state;
	assert_int_equal(guest_connect(fd, guest_name(bound_socket(SOCK_DGRAM, ANY_PORT))), 0);
	assert_int_not_equal(port_of(guest_name(fd)), 0);
	assert_int_equal(guest_connect(fd, nobody), 0);
	assert_address(guest_name(fd), ip("0.0.0.0", 0));
}

static void a_connected_unix_socket_refuses_strangers(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, abstract("receiver"));
	const int peer = bound_socket(SOCK_DGRAM, abstract("peer"));

	(void)state;
	assert_int_equal(guest_connect(receiver, abstract("peer")), 0);
	assert_int_equal(
		guest_send(guest_socket(AF_UNIX, SOCK_DGRAM), "x", 1, abstract("receiver")),
		-EPERM);
	assert_int_equal(guest_send(peer, "x", 1, abstract("receiver")), 0);
	assert_address(guest_receive(receiver, 1, 0).from, abstract("peer"));
}

/* Asks for a link by a name of two letters, with the last `cut` bytes of the request left off. */
static struct received ask_for_link(const char *name, uint32_t cut)
{
	const int fd = guest_socket(AF_NETLINK, SOCK_RAW);
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct rtattr attribute;
		char name[4];
	} request = {.header = {sizeof(request) - cut, RTM_GETLINK, NLM_F_REQUEST, 0, 0},
		     .attribute = {RTA_LENGTH(3), IFLA_IFNAME}};

	memcpy(request.name, name, 2);
	assert_int_equal(guest_send(fd, &request, request.header.nlmsg_len, TO_PEER), 0);
	return guest_receive(fd, 4096, 0);
}

/* The index of the link in a reply, or its negative errno. */
static int index_in(struct received reply)
{
	struct nlmsghdr header;
	struct ifinfomsg link;
	int error;

	memcpy(&header, reply.data, sizeof(header));
	memcpy(&link, reply.data + NLMSG_HDRLEN, sizeof(link));
	memcpy(&error, reply.data + NLMSG_HDRLEN, sizeof(error));
	return header.nlmsg_type == RTM_NEWLINK ? link.ifi_index : error;
}

static void netlink_finds_a_link_by_name(void **state)
{
	(void)state;
	assert_int_equal(index_in(ask_for_link("lo", 0)), 1);
	assert_int_equal(index_in(ask_for_link("lo", 1)), 1);
	assert_int_equal(index_in(ask_for_link("zz", 0)), -ENODEV);
	assert_int_equal(index_in(ask_for_link("lo", 9)), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKETS_TEST(datagrams_keep_their_bounds_and_senders),
		SOCKETS_TEST(a_plain_read_does_not_confuse_the_senders),
		SOCKETS_TEST(a_plain_write_reaches_the_peer),
		SOCKETS_TEST(a_connected_socket_hears_only_its_peer),
		SOCKETS_TEST(disconnecting_gives_up_an_automatic_name),
		SOCKETS_TEST(a_connected_unix_socket_refuses_strangers),
		SOCKETS_TEST(netlink_finds_a_link_by_name),
	};

	return cmocka_run_group_tests(tests, set_up_sockets, NULL);
}
