/* splice(2), tee(2), vmsplice(2) and sendfile(2). */
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "tests/guest/network.h"

static struct gate pipe_with(const char *data)
{
	struct gate pipe = gate_new();

	OK(write(pipe.ends[1], data, strlen(data)));
	return pipe;
}

static char *drained(struct gate pipe)
{
	close(pipe.ends[1]);
	return read_rest(pipe.ends[0]);
}

static struct pair tcp_pair(void)
{
	return connection_to(SOCK_STREAM, listening_on(SOCK_STREAM, ip_address("127.0.0.1", 0), 1));
}

FILE_CASE(files_keep_their_positions)
{
	int from = OK(open("file", O_RDONLY));
	int to = OK(open("new", O_RDWR | O_CREAT, 0644));
	struct gate pipe = gate_new();

	OK(lseek(from, 2, SEEK_SET));
	EQUAL(splice(from, NULL, pipe.ends[1], NULL, 3, 0), 3);
	EQUAL(splice(pipe.ends[0], NULL, to, NULL, 99, 0), 3);
	EQUAL(sendfile(to, from, NULL, 2), 2);
	EQUAL(sendfile(pipe.ends[1], from, NULL, 99), 3);
	EQUAL(sendfile(to, from, NULL, 99), 0);
	SAME_TEXT(content("new"), "23456");
	SAME_TEXT(drained(pipe), "789");
	EQUAL(lseek(to, 0, SEEK_CUR), 5);
}

CASE(between_pipes)
{
	struct gate first = pipe_with("abcdef");
	struct gate copy = gate_new();
	struct gate moved = gate_new();

	EQUAL(tee(first.ends[0], copy.ends[1], 99, 0), 6);
	EQUAL(splice(first.ends[0], NULL, moved.ends[1], NULL, 4, 0), 4);
	SAME_TEXT(text("%s %s", drained(copy), drained(moved)), "abcdef abcd");
	SAME_TEXT(drained(first), "ef");
}

FILE_CASE(through_sockets)
{
	struct pair pair = tcp_pair();
	struct gate pipe = pipe_with("ping");

	EQUAL(splice(pipe.ends[0], NULL, pair.near, NULL, 99, 0), 4);
	EQUAL(splice(pair.far, NULL, pipe.ends[1], NULL, 99, 0), 4);
	EQUAL(sendfile(pair.near, OK(open("other", O_RDONLY)), NULL, 99), 5);
	SAME_TEXT(received(pair.far, 0, NULL), "other");
	close(pair.near);
	EQUAL(splice(pair.far, NULL, pipe.ends[1], NULL, 99, 0), 0);
	SAME_TEXT(drained(pipe), "ping");
}

CASE(a_long_stream_arrives_whole)
{
	const char *data = repeated("0123456", 1 << 19);
	struct pair pair = tcp_pair();
	struct gate pipe = gate_new();

	if (start_child() == 0)
		_exit(write(pair.near, data, strlen(data)) < 0);
	close(pair.near);
	if (start_child() == 0) {
		while (OK(splice(pair.far, NULL, pipe.ends[1], NULL, 1 << 20, 0)) > 0)
			continue;
		_exit(0);
	}
	CHECK(strcmp(drained(pipe), data) == 0);
}

CASE(memory_into_a_pipe_and_back)
{
	struct gate pipe = gate_new();
	char data[8] = "";

	EQUAL(vmsplice(pipe.ends[1], (struct iovec[]){{"ab", 2}, {"cde", 3}}, 2, 0), 5);
	EQUAL(vmsplice(pipe.ends[0], &(struct iovec){data, sizeof(data)}, 1, 0), 5);
	SAME_TEXT(data, "abcde");
}

FILE_CASE(errors)
{
	int file = OK(open("file", O_RDONLY));
	struct pair pair = tcp_pair();
	struct gate pipe = gate_new();

	FAILS(splice(file, NULL, pair.near, NULL, 1, 0), EINVAL);
	FAILS(splice(999, NULL, pipe.ends[1], NULL, 1, 0), EBADF);
	FAILS(splice(pipe.ends[0], NULL, pair.near, NULL, 1, SPLICE_F_NONBLOCK), EAGAIN);
	FAILS(sendfile(pair.near, pipe.ends[0], NULL, 1), EINVAL);
	FAILS(vmsplice(file, &(struct iovec){"a", 1}, 1, 0), EBADF);
	start_ticking(2000, 0);
	FAILS(splice(pair.far, NULL, pipe.ends[1], NULL, 1, 0), EINTR);
}

CASE(a_failure_leaves_the_bytes_in_the_pipe)
{
	struct gate pipe = pipe_with("kept");
	struct gate unread = gate_new();
	int ends[2];

	OK(signal(SIGPIPE, SIG_IGN));
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	close(ends[1]);
	close(unread.ends[0]);
	FAILS(splice(pipe.ends[0], NULL, ends[0], NULL, 99, 0), EPIPE);
	FAILS(splice(pipe.ends[0], NULL, unread.ends[1], NULL, 99, 0), EPIPE);
	SAME_TEXT(drained(pipe), "kept");
}

CASE(a_wait_for_room_can_be_interrupted)
{
	struct gate full = gate_new();
	struct gate pipe = pipe_with("x");

	OK(write(full.ends[1], repeated("x", PAGE), OK(fcntl(full.ends[1], F_SETPIPE_SZ, PAGE))));
	start_ticking(2000, 0);
	FAILS(splice(pipe.ends[0], NULL, full.ends[1], NULL, 1, 0), EINTR);
}

CASE(readers_of_one_pipe_share_its_bytes)
{
	/* Each byte takes a page of the pipe, and this is the largest that a user may have. */
	const long room = 1 << 20;
	const long count = room / PAGE - 1;
	char bytes[256] = "";
	int seen[256] = {0};
	struct gate to = gate_new();

	for (int i = 0; i < count; i++)
		bytes[i] = (char)(i + 1);

	struct gate from = pipe_with(bytes);

	close(from.ends[1]);
	OK(fcntl(to.ends[1], F_SETPIPE_SZ, room));
	for (int i = 0; i < 3; i++) {
		if (start_child() != 0)
			continue;
		while (OK(splice(from.ends[0], NULL, to.ends[1], NULL, 1, 0)) > 0)
			continue;
		_exit(0);
	}
	for (const char *each = drained(to); *each; each++)
		seen[(uint8_t)*each]++;
	for (int i = 1; i <= count; i++)
		EQUAL(seen[i], 1);
}
