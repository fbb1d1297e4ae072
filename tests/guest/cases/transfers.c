/* A blocking read or write is cut short by a signal's handler, and by nothing else. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "tests/guest/guest.h"

enum {
	SIZE = 2 << 20,
	FIRST_PIECE = 1000,
};

static char bytes[SIZE];
static struct iovec pieces[] = {
	{bytes, FIRST_PIECE}, {NULL, 0}, {bytes + FIRST_PIECE, SIZE - FIRST_PIECE}};

static char byte_at(size_t offset)
{
	return (char)(offset % 251);
}

static void fill(void)
{
	for (size_t i = 0; i < SIZE; i++)
		bytes[i] = byte_at(i);
}

static bool is_filled(void)
{
	for (size_t i = 0; i < SIZE; i++) {
		if (bytes[i] != byte_at(i))
			return false;
	}
	return true;
}

/* The pause lets the signal land while the parent waits. A late one only proves less. */
static void disturb_parent(int signal)
{
	usleep(5000);
	kill(getppid(), signal);
	usleep(5000);
}

static pid_t start_slow_reader(int ends[2])
{
	pid_t child = start_child();
	long done = 0;

	if (child != 0)
		return child;
	close(ends[1]);
	memset(bytes, 0, SIZE);
	for (long got = 1, round = 0; got > 0 && done < SIZE; round++, done += got) {
		poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
		if (round < 2)
			disturb_parent(SIGWINCH);
		got = read(ends[0], bytes + done, SIZE - done);
	}
	_exit(!is_filled());
}

static long send_by(long number, int fd)
{
	struct msghdr message = {.msg_iov = pieces, .msg_iovlen = ARRAY_LENGTH(pieces)};

	if (number == SYS_writev)
		return writev(fd, pieces, ARRAY_LENGTH(pieces));
	if (number == SYS_sendmsg)
		return sendmsg(fd, &message, 0);
	return number == SYS_write ? write(fd, bytes, SIZE) : send(fd, bytes, SIZE, 0);
}

static void check_sending(long number, bool is_socket)
{
	int ends[2];

	OK(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends));

	pid_t reader = start_slow_reader(ends);

	EQUAL(send_by(number, ends[1]), SIZE);
	close(ends[1]);
	EQUAL(outcome(reader), 0);
}

CASE(ignored_signal_does_not_cut_a_write_short)
{
	fill();
	check_sending(SYS_write, false);
	check_sending(SYS_writev, false);
	check_sending(SYS_write, true);
	check_sending(SYS_sendto, true);
	check_sending(SYS_sendmsg, true);
}

CASE(ignored_signal_does_not_end_a_wait_for_all)
{
	int ends[2];

	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));

	pid_t child = start_child();

	if (child == 0) {
		fill();
		OK(write(ends[1], bytes, FIRST_PIECE));
		disturb_parent(SIGWINCH);
		_exit(write(ends[1], bytes + FIRST_PIECE, SIZE - FIRST_PIECE) < 0);
	}
	EQUAL(recv(ends[0], bytes, SIZE, MSG_WAITALL), SIZE);
	CHECK(is_filled());
	EQUAL(outcome(child), 0);
}

static pid_t start_disturbing(void)
{
	pid_t child = start_child();

	while (child == 0 && kill(getppid(), SIGWINCH) == 0)
		usleep(300);
	return child;
}

CASE(ignored_signal_does_not_cut_a_read_of_zeros_short)
{
	int fd = OK(open("/dev/zero", O_RDONLY));

	start_disturbing();
	for (int round = 0; round < 200; round++)
		EQUAL(read(fd, bytes, SIZE), SIZE);
}

CASE(handler_or_time_out_still_ends_a_write)
{
	int ends[2];

	start_disturbing();
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	OK(setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0, 20000},
		      sizeof(struct timeval)));
	CHECK(OK(write(ends[1], bytes, SIZE)) < SIZE);
	OK(pipe(ends));
	start_ticking(20000, SA_RESTART);
	CHECK(OK(write(ends[1], bytes, SIZE)) < SIZE);
}
