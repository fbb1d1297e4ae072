/* UDP on the loopback. */
#include "tests/guest/network.h"
#include <sys/uio.h>

static int udp_at(const char *host)
{
	return bound_to(SOCK_DGRAM, ip_address(host, 0));
}

static int unbound(void)
{
	return (int)OK(socket(AF_INET, SOCK_DGRAM, 0));
}

static void check_exchange(const char *bound, const char *called, const char *source)
{
	int server = udp_at(bound);
	struct address to = ip_address(called, port_of(server));
	int client = OK(socket(to.any.sa_family, SOCK_DGRAM, 0));
	struct address from;

	EQUAL(send_to(client, "ping", to), 4);
	SAME_TEXT(received(server, 0, &from), "ping");
	SAME_TEXT(spelled(from), text("%s:%d", source, port_of(client)));
	EQUAL(send_to(server, "pong", from), 4);
	SAME_TEXT(received(client, 0, &from), "pong");
	SAME_TEXT(spelled(from), spelled(to));
}

CASE(exchange)
{
	check_exchange("127.0.0.1", "127.0.0.1", "127.0.0.1");
	check_exchange("127.0.0.9", "127.0.0.9", "127.0.0.1");
	check_exchange("0.0.0.0", "127.0.0.1", "127.0.0.1");
}

CASE(exchange_v6)
{
	check_exchange("::1", "::1", "::1");
	check_exchange("::", "127.0.0.1", "::ffff:127.0.0.1");
}

CASE(connected)
{
	int server = udp_at("127.0.0.1");
	int client = connected_to(SOCK_DGRAM, name_of(server));
	struct address from;
	char data[16];

	EQUAL(get_option(client, SOL_SOCKET, SO_TYPE), SOCK_DGRAM);
	EQUAL(get_option(client, SOL_SOCKET, SO_PROTOCOL), IPPROTO_UDP);
	SAME_TEXT(spelled(peer_of(client)), spelled(name_of(server)));
	EQUAL(write(client, "one", 3), 3);
	EQUAL(send(client, "", 0, 0), 0);
	EQUAL(send_to(client, "three", name_of(server)), 5);
	SAME_TEXT(received(server, 0, &from), "one");
	SAME_TEXT(spelled(from), spelled(name_of(client)));
	SAME_TEXT(received(server, 0, NULL), "");
	SAME_TEXT(received(server, 0, NULL), "three");
	OK(send_to(unbound(), "stranger", from));
	OK(send_to(server, "peer", from));
	EQUAL(read(client, data, sizeof(data)), 4);
	OK(connect_to(client, (struct address){.any = {AF_UNSPEC}, .length = sizeof(from.any)}));
	FAILS(getpeername(client, &from.any, &from.length), ENOTCONN);
}

CASE(what_was_written_is_sent_after_close)
{
	int server = udp_at("127.0.0.1");
	int client = connected_to(SOCK_DGRAM, name_of(server));
	struct address name = name_of(client);
	struct address from;

	EQUAL(write(client, "last", 4), 4);
	close(client);
	bound_to(SOCK_DGRAM, name);
	SAME_TEXT(received(server, 0, &from), "last");
	SAME_TEXT(spelled(from), spelled(name));
}

CASE(sources_stay_right_beside_read)
{
	int server = udp_at("127.0.0.1");
	int senders[4];
	struct address from;
	char data[16];

	for (size_t i = 0; i < ARRAY_LENGTH(senders); i++) {
		senders[i] = udp_at("127.0.0.1");
		OK(send_to(senders[i], "same", name_of(server)));
	}
	for (size_t i = 1; i < ARRAY_LENGTH(senders); i += 2) {
		EQUAL(read(server, data, 2), 2);
		SAME_TEXT(received(server, MSG_PEEK, &from), "same");
		SAME_TEXT(spelled(from), spelled(name_of(senders[i])));
		SAME_TEXT(received(server, 0, &from), "same");
		SAME_TEXT(spelled(from), spelled(name_of(senders[i])));
	}
	SAME_TEXT(received(server, MSG_DONTWAIT, NULL), "<EAGAIN>");
}

CASE(sizes)
{
	int fd = udp_at("127.0.0.1");
	char data[4] = "";
	struct iovec pieces[] = {{data, 1}, {data + 1, 2}};
	struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
	int next = 0;

	FAILS(send_to(fd, repeated("x", 65508), name_of(fd)), EMSGSIZE);
	OK(send_to(fd, "cut short", name_of(fd)));
	EQUAL(send_to(fd, repeated("x", 65507), name_of(fd)), 65507);
	await_event(fd, POLLIN);
	OK(ioctl(fd, FIONREAD, &next));
	EQUAL(next, 9);
	EQUAL(recvmsg(fd, &message, 0), 3);
	SAME_TEXT(data, "cut");
	EQUAL(message.msg_flags, MSG_TRUNC);
	EQUAL(recvmsg(fd, &message, MSG_TRUNC), 65507);
}

CASE(several_at_once)
{
	int fd = udp_at("127.0.0.1");
	struct address name = name_of(fd);
	char data[2][8] = {"one", "second"};
	struct iovec pieces[] = {{data[0], 3}, {data[1], 6}};
	struct mmsghdr messages[2];

	for (size_t i = 0; i < ARRAY_LENGTH(messages); i++)
		messages[i] = (struct mmsghdr){.msg_hdr = {.msg_name = &name,
							   .msg_namelen = name.length,
							   .msg_iov = &pieces[i],
							   .msg_iovlen = 1}};
	EQUAL(sendmmsg(fd, messages, 2, 0), 2);
	EQUAL(messages[1].msg_len, 6);
	memset(data, 0, sizeof(data));
	for (long done = 0; done < 2;)
		done += OK(recvmmsg(fd, messages + done, 2 - (unsigned)done, MSG_WAITFORONE, NULL));
	SAME_TEXT(text("%s %s", data[0], data[1]), "one second");
}

CASE(packet_info)
{
	int fd = udp_at("0.0.0.0");
	union {
		struct cmsghdr header;
		char bytes[64];
	} control;
	struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};
	struct in_pktinfo info;

	OK(set_option(fd, SOL_IP, IP_PKTINFO, 1));
	OK(send_to(fd, "", ip_address("127.0.0.7", port_of(fd))));
	OK(recvmsg(fd, &message, MSG_PEEK));
	EQUAL(message.msg_controllen, CMSG_SPACE(sizeof(info)));
	EQUAL(control.header.cmsg_type, IP_PKTINFO);
	memcpy(&info, CMSG_DATA(&control.header), sizeof(info));
	SAME_TEXT(inet_ntoa(info.ipi_addr), "127.0.0.7");
	message.msg_controllen = CMSG_LEN(1);
	OK(recvmsg(fd, &message, 0));
	EQUAL(message.msg_flags, MSG_CTRUNC);
	EQUAL(control.header.cmsg_len, CMSG_LEN(1));
}

static int received_mark(int fd, int type)
{
	union {
		struct cmsghdr header;
		char bytes[64];
	} control = {0};
	struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};

	OK(recvmsg(fd, &message, 0));
	EQUAL(control.header.cmsg_type, type);
	return *CMSG_DATA(&control.header);
}

static void send_marked(int fd, int type, int value)
{
	struct address to = name_of(fd);
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {.header = {CMSG_LEN(sizeof(int)), SOL_IP, type}};

	memcpy(CMSG_DATA(&control.header), &value, sizeof(value));
	OK(sendmsg(fd,
		   &(struct msghdr){&to, to.length, .msg_control = &control,
				    .msg_controllen = sizeof(control)},
		   0));
}

CASE(marks_come_from_the_message_or_the_socket)
{
	int fd = udp_at("127.0.0.1");

	OK(set_option(fd, SOL_IP, IP_RECVTTL, 1));
	OK(send_to(fd, "", name_of(fd)));
	EQUAL(received_mark(fd, IP_TTL), get_option(fd, SOL_IP, IP_TTL));
	OK(set_option(fd, SOL_IP, IP_TTL, 7));
	OK(send_to(fd, "", name_of(fd)));
	EQUAL(received_mark(fd, IP_TTL), 7);
	OK(set_option(fd, SOL_IP, IP_RECVTTL, 0));
	OK(set_option(fd, SOL_IP, IP_RECVTOS, 1));
	OK(set_option(fd, SOL_IP, IP_TOS, 0x10));
	OK(send_to(fd, "", name_of(fd)));
	EQUAL(received_mark(fd, IP_TOS), 0x10);
	send_marked(fd, IP_TOS, 0);
	EQUAL(received_mark(fd, IP_TOS), 0);
	EQUAL(get_option(fd, SOL_IP, IP_MULTICAST_LOOP), 1);
	OK(set_option(fd, SOL_IP, IP_MULTICAST_LOOP, 0));
	EQUAL(get_option(fd, SOL_IP, IP_MULTICAST_LOOP), 0);
	OK(set_option(fd, SOL_SOCKET, SO_TIMESTAMP, 1));
	OK(send_to(fd, "", name_of(fd)));
	received_mark(fd, SCM_TIMESTAMP);
}

CASE(a_closed_port_is_reported)
{
	/* Connected to itself, it keeps the port from others, and takes nothing from them. */
	int deaf = udp_at("127.0.0.1");
	int client = connected_to(SOCK_DGRAM, name_of(deaf));

	OK(connect_to(deaf, name_of(deaf)));
	EQUAL(write(client, "x", 1), 1);
	SAME_TEXT(received(client, 0, NULL), "<ECONNREFUSED>");
	SAME_TEXT(received(client, MSG_DONTWAIT, NULL), "<EAGAIN>");
}

CASE(a_full_receiver_loses_datagrams)
{
	int fd = udp_at("127.0.0.1");
	const char *data = repeated("x", 60000);
	int count = 0;

	for (int i = 0; i < 300; i++)
		EQUAL(send_to(fd, data, name_of(fd)), 60000);
	while (received(fd, MSG_DONTWAIT, NULL)[0] == 'x')
		count++;
	CHECK(count > 0 && count < 300);
}

CASE(errors)
{
	int fd = udp_at("127.0.0.1");

	FAILS(sendmsg(fd, &(struct msghdr){0}, 0), EDESTADDRREQ);
	FAILS(send_to(fd, "x", ip_address("127.0.0.1", 0)), EINVAL);
	FAILS(bind_to(unbound(), name_of(fd)), EADDRINUSE);
	FAILS(listen(fd, 1), EOPNOTSUPP);
	FAILS(accept(fd, NULL, NULL), EOPNOTSUPP);
	FAILS(set_option(fd, SOL_TCP, TCP_NODELAY, 1), ENOPROTOOPT);
}

CASE(waits)
{
	int fd = udp_at("127.0.0.1");
	struct gate gate = tick_gate();

	set_timeout(fd, SO_RCVTIMEO, 20);
	SAME_TEXT(received(fd, 0, NULL), "<EAGAIN>");
	set_timeout(fd, SO_RCVTIMEO, 0);
	if (start_child() == 0) {
		for (int i = 0; i < 5; i++)
			gate_pass(gate);
		_exit(send_to(fd, "at last", name_of(fd)) < 0);
	}
	start_ticking(2000, SA_RESTART);
	SAME_TEXT(received(fd, 0, NULL), "at last");
	start_ticking(2000, 0);
	SAME_TEXT(received(fd, 0, NULL), "<EINTR>");
}

static struct address closed_port(void)
{
	int deaf = udp_at("127.0.0.1");

	OK(connect_to(deaf, name_of(deaf)));
	return name_of(deaf);
}

CASE(plain_reads_and_writes_get_the_errors)
{
	int client = connected_to(SOCK_DGRAM, closed_port());
	char byte;

	FAILS(write(unbound(), "x", 1), EDESTADDRREQ);
	FAILS(write(client, repeated("x", 65508), 65508), EMSGSIZE);
	EQUAL(write(client, "x", 1), 1);
	FAILS(read(client, &byte, 1), ECONNREFUSED);
	FAILS(writev(client, &(struct iovec){repeated("x", 65508), 65508}, 1), EMSGSIZE);
	EQUAL(sendto(client, "x", 1, 0, NULL, 16), 1);
	FAILS(readv(client, &(struct iovec){&byte, 1}, 1), ECONNREFUSED);
	EQUAL(write(client, "x", 1), 1);
	OK(poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, -1));
	FAILS(write(client, "x", 1), ECONNREFUSED);
}

CASE(the_error_queue_quotes_the_datagram)
{
	const struct address to = closed_port();
	int fd = unbound();
	struct address from;

	OK(set_option(fd, SOL_IP, IP_RECVERR, 1));
	OK(send_to(fd, "lost", to));
	OK(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1));
	SAME_TEXT(received(fd, MSG_ERRQUEUE, &from), "lost");
	SAME_TEXT(spelled(from), spelled(to));
	SAME_TEXT(received(fd, MSG_ERRQUEUE, NULL), "<EAGAIN>");
	SAME_TEXT(received(fd, MSG_DONTWAIT, NULL), "<EAGAIN>");
}

CASE(a_group_on_the_loopback_reaches_its_members)
{
	int member = udp_at("0.0.0.0");
	int sender = udp_at("127.0.0.1");
	const struct address group = ip_address("239.255.77.1", port_of(member));
	const struct ip_mreq request = {group.v4.sin_addr, {htonl(INADDR_LOOPBACK)}};

	OK(setsockopt(member, SOL_IP, IP_ADD_MEMBERSHIP, &request, sizeof(request)));
	OK(setsockopt(sender, SOL_IP, IP_MULTICAST_IF, &request.imr_interface,
		      sizeof(struct in_addr)));
	OK(send_to(sender, "all", group));
	SAME_TEXT(received(member, 0, NULL), "all");
	OK(setsockopt(member, SOL_IP, IP_DROP_MEMBERSHIP, &request, sizeof(request)));
	FAILS(setsockopt(member, SOL_IP, IP_DROP_MEMBERSHIP, &request, sizeof(request)),
	      EADDRNOTAVAIL);
}
