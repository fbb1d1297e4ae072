/* Socket pairs. */
#include "tests/guest/network.h"

static struct pair make_pair(int type)
{
	int ends[2];

	OK(socketpair(AF_UNIX, type, 0, ends));
	return (struct pair){ends[0], ends[1]};
}

static void check_keeps_messages_apart(int type)
{
	struct pair pair = make_pair(type);
	char data[16];

	EQUAL(get_option(pair.near, SOL_SOCKET, SO_TYPE), type);
	EQUAL(send(pair.near, "first", 5, 0), 5);
	EQUAL(send(pair.near, "", 0, 0), 0);
	EQUAL(write(pair.near, "cut short", 9), 9);
	EQUAL(recv(pair.far, data, sizeof(data), MSG_PEEK), 5);
	EQUAL(recv(pair.far, data, sizeof(data), 0), 5);
	EQUAL(recv(pair.far, data, sizeof(data), 0), 0);
	EQUAL(recv(pair.far, data, 3, MSG_TRUNC), 9);
	FAILS(recv(pair.far, data, sizeof(data), MSG_DONTWAIT), EAGAIN);
}

/* Closes `fd`, so that for a moment only the message holds it. */
static int pass_descriptor(int type, int fd)
{
	struct pair pair = make_pair(type);

	send_descriptor(pair.near, fd, NULL);
	close(fd);
	return receive_descriptor(pair.far);
}

CASE(stream)
{
	struct pair pair = make_pair(SOCK_STREAM);

	OK(send(pair.near, "ab", 2, 0));
	OK(write(pair.near, "cd", 2));
	OK(shutdown(pair.near, SHUT_WR));
	SAME_TEXT(read_rest(pair.far), "abcd");
	OK(write(pair.far, "back", 4));
	close(pair.far);
	SAME_TEXT(read_rest(pair.near), "back");
	FAILS(send(pair.near, "x", 1, MSG_NOSIGNAL), EPIPE);
}

CASE(seqpacket)
{
	check_keeps_messages_apart(SOCK_SEQPACKET);
}

CASE(datagram)
{
	check_keeps_messages_apart(SOCK_DGRAM);
}

CASE(flags)
{
	const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};

	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		struct pair pair = make_pair(types[i] | SOCK_CLOEXEC | SOCK_NONBLOCK);

		EQUAL(fcntl(pair.far, F_GETFD), FD_CLOEXEC);
		SAME_TEXT(read_rest(pair.near), "<EAGAIN>");
		EQUAL(fcntl(make_pair(types[i]).near, F_GETFD), 0);
	}
}

CASE(names_and_options)
{
	struct pair pair = make_pair(SOCK_STREAM);
	struct sockaddr_un address;
	socklen_t size = sizeof(address);
	struct ucred peer;

	CHECK(S_ISSOCK(fd_status(pair.near).st_mode));
	OK(getsockname(pair.near, (struct sockaddr *)&address, &size));
	EQUAL(size, sizeof(sa_family_t));
	OK(getpeername(pair.near, (struct sockaddr *)&address, &size));
	EQUAL(address.sun_family, AF_UNIX);
	OK(setsockopt(pair.near, SOL_SOCKET, SO_SNDBUF, &(int){16384}, sizeof(int)));
	EQUAL(get_option(pair.near, SOL_SOCKET, SO_SNDBUF), 2 * 16384);
	EQUAL(get_option(pair.near, SOL_SOCKET, SO_ERROR), 0);
	OK(getsockopt(pair.near, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}));
	EQUAL(peer.pid, getpid());
}

CASE(unknown_kinds)
{
	FAILS(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
	FAILS(socket(AF_UNIX, SOCK_STREAM, 99), EPROTONOSUPPORT);
	FAILS(socket(AF_INET, 99, 0), EINVAL);
	FAILS(socket(999, SOCK_STREAM, 0), EAFNOSUPPORT);
	FAILS(socketpair(AF_INET, SOCK_STREAM, 0, (int[2]){0}), EOPNOTSUPP);
}

CASE(errors)
{
	int ends[2];

	FAILS(socketpair(AF_UNIX, 99, 0, ends), EINVAL);
	FAILS(send(gate_new().ends[1], "x", 1, 0), ENOTSOCK);
	FAILS(open(fd_path(make_pair(SOCK_STREAM).near), O_RDONLY), ENXIO);
}

FILE_CASE(passed_file_is_the_same_file)
{
	int fd = OK(open("file", O_RDWR));
	ino_t inode = fd_status(fd).st_ino;

	OK(lseek(fd, 7, SEEK_SET));
	OK(unlink("file"));
	fd = pass_descriptor(SOCK_STREAM, fd);
	EQUAL(fd_status(fd).st_ino, inode);
	SAME_TEXT(read_rest(fd), "789");
}

FILE_CASE(passed_directory_can_be_used)
{
	int fd = pass_descriptor(SOCK_DGRAM, OK(open("dir", O_RDONLY)));

	SAME_TEXT(read_rest(OK(openat(fd, "inner", O_RDONLY))), "inner");
	OK(fchdir(pass_descriptor(SOCK_SEQPACKET, fd)));
	SAME_TEXT(listing("."), "inner sub");
}
