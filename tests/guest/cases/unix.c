/* Unix sockets with names. */
#include "tests/guest/network.h"

static int new_socket(int type)
{
	return (int)OK(socket(AF_UNIX, type, 0));
}

static void check_connection(int type, const char *name)
{
	struct address address = unix_address(name);
	int listener = listening_on(type, address, 8);
	struct pair pair = connection_to(type, listener);

	SAME_TEXT(spelled(name_of(listener)), spelled(address));
	EQUAL(name_of(listener).length, address.length);
	SAME_TEXT(spelled(name_of(pair.far)), spelled(address));
	SAME_TEXT(spelled(peer_of(pair.near)), spelled(address));
	SAME_TEXT(spelled(peer_of(pair.far)), "");
	EQUAL(get_option(pair.far, SOL_SOCKET, SO_TYPE), type);
	EQUAL(write(pair.near, "ab", 2), 2);
	EQUAL(write(pair.near, "cd", 2), 2);
	SAME_TEXT(received(pair.far, 0, NULL), type == SOCK_STREAM ? "abcd" : "ab");
	FAILS(bind_to(new_socket(type), address), EADDRINUSE);
	close(listener);
	FAILS(connect_to(new_socket(type), address), ECONNREFUSED);
}

CASE(stream)
{
	check_connection(SOCK_STREAM, "socket");
	check_connection(SOCK_STREAM, "@cordon-test");
}

CASE(seqpacket)
{
	check_connection(SOCK_SEQPACKET, "socket");
	check_connection(SOCK_SEQPACKET, "@cordon-test");
}

FILE_CASE(the_name_is_a_file)
{
	umask(027);

	int listener = listening_on(SOCK_STREAM, unix_address("dir/socket"), 8);

	EQUAL(status("dir/socket").st_mode, S_IFSOCK | 0750);
	FAILS(open("dir/socket", O_RDONLY), ENXIO);
	OK(rename("dir/socket", "dir/moved"));
	SAME_TEXT(spelled(peer_of(connected_to(SOCK_STREAM, unix_address("dirlink/moved")))),
		  "dir/socket");
	OK(chmod("dir/moved", 0500));
	ROOT_ONLY(connect_to(new_socket(SOCK_STREAM), unix_address("dir/moved")), EACCES);
	OK(unlink("dir/moved"));
	FAILS(connect_to(new_socket(SOCK_STREAM), unix_address("dir/moved")), ENOENT);
	OK(accept(listener, NULL, NULL));
	connection_to(SOCK_STREAM, listening_on(SOCK_STREAM, unix_address("dir/moved"), 8));
}

FILE_CASE(errors)
{
	int fd = new_socket(SOCK_STREAM);

	FAILS(listen(fd, 1), EINVAL);
	FAILS(bind_to(fd, unix_address("file")), EADDRINUSE);
	FAILS(bind_to(fd, unix_address("dangling")), EADDRINUSE);
	FAILS(bind_to(fd, unix_address("missing/socket")), ENOENT);
	FAILS(connect_to(fd, unix_address("file")), ECONNREFUSED);
	FAILS(set_option(fd, SOL_TCP, TCP_NODELAY, 1), EOPNOTSUPP);
	OK(bind_to(fd, unix_address("socket")));
	FAILS(bind_to(fd, unix_address("second")), EINVAL);
	CHECK(!exists("second"));
	FAILS(connect_to(new_socket(SOCK_STREAM), unix_address("socket")), ECONNREFUSED);
	FAILS(connect_to(new_socket(SOCK_DGRAM), unix_address("socket")), EPROTOTYPE);
}

CASE(abstract_names)
{
	int fd = bound_to(SOCK_STREAM, unix_address("@cordon-test"));
	int automatic = bound_to(SOCK_DGRAM, (struct address){.any = {AF_UNIX}, .length = 2});

	bound_to(SOCK_DGRAM, unix_address("@cordon-test"));
	close(fd);
	bound_to(SOCK_STREAM, unix_address("@cordon-test"));
	EQUAL(strspn(spelled(name_of(automatic)) + 1, "0123456789abcdef"), 5);
}

static pid_t peer_process(int fd)
{
	struct ucred peer;

	OK(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}));
	EQUAL(peer.uid, getuid());
	EQUAL(peer.gid, getgid());
	return peer.pid;
}

static pid_t sending_process(int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){(char[]){0}, 1},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};
	struct ucred sender;

	EQUAL(recvmsg(fd, &message, 0), 1);
	EQUAL(control.header.cmsg_type, SCM_CREDENTIALS);
	memcpy(&sender, CMSG_DATA(&control.header), sizeof(sender));
	return sender.pid;
}

CASE(credentials)
{
	int listener = listening_on(SOCK_STREAM, unix_address("stream"), 8);
	int mailbox = bound_to(SOCK_DGRAM, unix_address("mailbox"));

	OK(set_option(listener, SOL_SOCKET, SO_PASSCRED, 1));
	OK(set_option(mailbox, SOL_SOCKET, SO_PASSCRED, 1));

	pid_t child = start_child();

	if (child == 0) {
		int fd = connected_to(SOCK_STREAM, unix_address("stream"));

		EQUAL(peer_process(fd), getppid());
		EQUAL(write(fd, "x", 1), 1);
		EQUAL(write(connected_to(SOCK_DGRAM, unix_address("mailbox")), "x", 1), 1);
		_exit(0);
	}

	int server = OK(accept(listener, NULL, NULL));

	EQUAL(peer_process(server), child);
	EQUAL(sending_process(server), child);
	EQUAL(sending_process(mailbox), child);
	EQUAL(outcome(child), 0);
}

CASE(a_full_backlog)
{
	int listener = listening_on(SOCK_STREAM, unix_address("socket"), 0);
	int fd = new_socket(SOCK_STREAM);

	connected_to(SOCK_STREAM | SOCK_NONBLOCK, name_of(listener));
	FAILS(connect_to(new_socket(SOCK_STREAM | SOCK_NONBLOCK), name_of(listener)), EAGAIN);
	set_timeout(fd, SO_SNDTIMEO, 20);
	FAILS(connect_to(fd, name_of(listener)), EAGAIN);

	pid_t child = start_child();

	if (child == 0)
		_exit(connect_to(new_socket(SOCK_STREAM), name_of(listener)));
	usleep(10000); /* either order must work; this makes the harder one likely */
	OK(accept(listener, NULL, NULL));
	EQUAL(outcome(child), 0);
}

CASE(datagrams)
{
	int server = bound_to(SOCK_DGRAM, unix_address("server"));
	int client = bound_to(SOCK_DGRAM, unix_address("@cordon-test"));
	struct address from;

	EQUAL(send_to(client, "named", name_of(server)), 5);
	EQUAL(send_to(new_socket(SOCK_DGRAM), "nameless", name_of(server)), 8);
	SAME_TEXT(received(server, 0, &from), "named");
	SAME_TEXT(spelled(from), spelled(name_of(client)));
	SAME_TEXT(received(server, 0, &from), "nameless");
	EQUAL(from.length, 0);
	OK(connect_to(client, name_of(server)));
	FAILS(send_to(new_socket(SOCK_DGRAM), "stranger", name_of(client)), EPERM);
	close(server);
	FAILS(send_to(client, "gone", unix_address("server")), ECONNREFUSED);
}

CASE(no_datagram_is_lost)
{
	enum {
		COUNT = 1500
	};
	int server = bound_to(SOCK_DGRAM, unix_address("server"));
	struct address to = name_of(server);

	for (int addressed = 0; addressed <= 1; addressed++) {
		if (start_child() == 0) {
			int fd = connected_to(SOCK_DGRAM, to);

			for (int i = 0; i < COUNT; i++)
				OK(sendto(fd, &i, sizeof(i), 0, addressed ? &to.any : NULL,
					  addressed ? to.length : 0));
			_exit(0);
		}
		usleep(50000); /* so that the receiver is likely to fill up */
		for (int i = 0, got = -1; i < COUNT && got == i - 1; i++) {
			EQUAL(read(server, &got, sizeof(got)), sizeof(got));
			EQUAL(got, i);
		}
	}
}

FILE_CASE(descriptors)
{
	struct pair pair =
		connection_to(SOCK_STREAM, listening_on(SOCK_STREAM, unix_address("s"), 1));
	int mailbox = bound_to(SOCK_DGRAM, unix_address("mailbox"));
	struct address to = name_of(mailbox);

	send_descriptor(pair.near, OK(open("other", O_RDONLY)), NULL);
	SAME_TEXT(read_rest(receive_descriptor(pair.far)), "other");
	send_descriptor(new_socket(SOCK_DGRAM), OK(open("other", O_RDONLY)), &to);
	SAME_TEXT(read_rest(receive_descriptor(mailbox)), "other");
	send_descriptor(connected_to(SOCK_DGRAM, to), pair.far, NULL);
	close(pair.far);
	SAME_TEXT(spelled(name_of(receive_descriptor(mailbox))), "s");
}
