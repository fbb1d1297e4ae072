/* What a guest gets when it asks for too much. */
#include "tests/unit/sockets_test.h"

static void sockets_stop_at_their_share_of_descriptors(void **state)
{
	int last = -1;

	(void)state;
	skip_on_linux("the cap is cordon's own");
	/* Each has two ends. */
	for (int i = 0; i < DESCRIPTOR_LIMIT / 3; i++) {
		last = guest_socket(AF_INET, SOCK_STREAM);
		assert_true(last >= 0);
	}
	assert_int_equal(guest_socket(AF_INET, SOCK_STREAM), -ENFILE);
	close(last);
	assert_true(guest_socket(AF_INET, SOCK_STREAM) >= 0);
}

static void closed_connections_do_not_pile_up(void **state)
{
	const int listener = listening_socket(abstract("server"), 1);
	struct net_address peer;

	(void)state;
	skip_on_linux("the records are cordon's own");
	for (int i = 0; i < 1000; i++) {
		assert_int_equal(close(client_of(listener)), 0);
		assert_int_equal(close(guest_accept(listener, &peer)), 0);
	}
	assert_in_range(socket_table()->by_inode.count, 1, 999);
}

static void a_long_backlog_is_cut_to_somaxconn(void **state)
{
	const int listener = listening_socket(ANY_PORT, INT_MAX);
	struct stat status;

	(void)state;
	skip_on_linux("it reads cordon's record");
	assert_int_equal(fstat(listener, &status), 0);
	assert_int_equal(socket_find(status.st_ino)->listening.backlog, 4096);
}

static void a_connection_waits_for_a_guest_that_has_no_descriptor_left(void **state)
{
	const int listener = listening_socket(ANY_PORT, 1);
	const int client = client_of(listener);
	struct net_address peer;

	(void)state;
	skip_on_linux("the guest's limit is pretended");
	guest_is_full = true;
	assert_int_equal(guest_accept(listener, &peer), -EMFILE);
	guest_is_full = false;
	assert_true(guest_accept(listener, &peer) >= 0);
	assert_address(peer, guest_name(client));
}

static void a_udp_datagram_must_fit_in_a_packet(void **state)
{
	static const char data[65508];
	const int fd = bound_socket(SOCK_DGRAM, ANY_PORT);

	(void)state;
	assert_int_equal(guest_send(fd, data, sizeof(data), guest_name(fd)), -EMSGSIZE);
	assert_int_equal(guest_send(fd, data, sizeof(data) - 1, guest_name(fd)), 0);
	assert_int_equal(guest_receive(fd, 0, 0).size, sizeof(data) - 1);
}

/* Sends until that fails or `most` have gone, and returns how many went. */
static int flood(int receiver, int most)
{
	static const char data[4096];
	const struct net_address to = guest_name(receiver);
	const int sender = guest_socket(to.family, SOCK_DGRAM);
	int sent = 0;

	while (sent < most && guest_send(sender, data, sizeof(data), to) == 0)
		sent++;
	return sent;
}

static int drain(int receiver)
{
	int count = 0;

	while (guest_receive(receiver, 0, 0).size > 0)
		count++;
	return count;
}

static void a_full_udp_receiver_loses_datagrams(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, ANY_PORT);

	(void)state;
	assert_int_equal(flood(receiver, 5000), 5000);
	assert_in_range(drain(receiver), 1, 4999);
}

static void a_full_unix_receiver_holds_its_sender_back(void **state)
{
	const int receiver = bound_socket(SOCK_DGRAM, abstract("receiver"));
	const int sent = flood(receiver, 5000);

	(void)state;
	assert_in_range(sent, 1, 4999);
	assert_int_equal(drain(receiver), sent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SOCKETS_TEST(sockets_stop_at_their_share_of_descriptors),
		SOCKETS_TEST(closed_connections_do_not_pile_up),
		SOCKETS_TEST(a_long_backlog_is_cut_to_somaxconn),
		SOCKETS_TEST(a_connection_waits_for_a_guest_that_has_no_descriptor_left),
		SOCKETS_TEST(a_udp_datagram_must_fit_in_a_packet),
		SOCKETS_TEST(a_full_udp_receiver_loses_datagrams),
		SOCKETS_TEST(a_full_unix_receiver_holds_its_sender_back),
	};

	return cmocka_run_group_tests(tests, set_up_sockets, NULL);
}
