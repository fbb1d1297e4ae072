/* FIFOs, whose opens block. */
#include <poll.h>

#include "tests/guest/guest.h"

static pid_t start_writer(const char *path)
{
	pid_t child = start_child();

	if (child == 0)
		_exit(write(OK(open(path, O_WRONLY)), "through", 7) != 7);
	return child;
}

/* Opens the other end only after the caller has been interrupted a few times. */
static pid_t start_late_peer(int flags)
{
	struct gate ticked = tick_gate();
	pid_t child = start_child();

	if (child != 0)
		return child;
	for (int i = 0; i < 5; i++)
		gate_pass(ticked);
	OK(open("fifo", flags));
	_exit(0);
}

FILE_CASE(carries_data_to_the_end)
{
	for (int round = 0; round < 20; round++) {
		pid_t writer = start_writer("fifo");

		SAME_TEXT(content("fifo"), "through");
		EQUAL(outcome(writer), 0);
	}
}

FILE_CASE(non_blocking_opens)
{
	FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);

	int reader = OK(open("fifo", O_RDONLY | O_NONBLOCK));
	int writer = OK(open("fifo", O_WRONLY));

	EQUAL(fcntl(writer, F_GETFL) & O_NONBLOCK, 0);
	SAME_TEXT(read_rest(reader), "<EAGAIN>");
	EQUAL(fd_status(reader).st_ino, status("fifo").st_ino);
	EQUAL(fd_status(reader).st_mode, S_IFIFO | 0644);
}

FILE_CASE(closing_is_seen_by_the_other_end)
{
	struct pollfd reader = {OK(open("fifo", O_RDONLY | O_NONBLOCK)), POLLIN, 0};

	close(OK(open("fifo", O_WRONLY)));
	EQUAL(poll(&reader, 1, -1), 1);
	EQUAL(reader.revents, POLLHUP);

	struct pollfd writer = {OK(open("fifo", O_WRONLY)), 0, 0};

	close(reader.fd);
	EQUAL(poll(&writer, 1, -1), 1);
	handle_signal(SIGPIPE, SIG_IGN, 0);
	FAILS(write(writer.fd, "x", 1), EPIPE);
}

FILE_CASE(is_one_pipe_under_every_name)
{
	int fd = OK(open("fifo", O_RDWR));
	char data[8] = "";

	OK(rename("fifo", "dir/moved"));
	EQUAL(outcome(start_writer("dir/moved")), 0);
	EQUAL(read(fd, data, 7), 7);
	SAME_TEXT(data, "through");
}

FILE_CASE(reader_is_interrupted)
{
	start_ticking(2000, 0);
	FAILS(open("fifo", O_RDONLY), EINTR);
	stop_ticking();
	FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
}

FILE_CASE(writer_is_interrupted)
{
	start_ticking(2000, 0);
	FAILS(open("fifo", O_WRONLY), EINTR);
	stop_ticking();
	SAME_TEXT(read_rest(OK(open("fifo", O_RDONLY | O_NONBLOCK))), "");
}

FILE_CASE(reader_restarts)
{
	pid_t peer = start_late_peer(O_WRONLY);

	start_ticking(2000, SA_RESTART);
	EQUAL(fcntl(OK(open("fifo", O_RDONLY)), F_GETFL) & (O_ACCMODE | O_NONBLOCK), O_RDONLY);
	CHECK(ticks >= 5);
	EQUAL(outcome(peer), 0);
}

FILE_CASE(writer_restarts)
{
	pid_t peer = start_late_peer(O_RDONLY);

	start_ticking(2000, SA_RESTART);
	EQUAL(fcntl(OK(open("fifo", O_WRONLY)), F_GETFL) & (O_ACCMODE | O_NONBLOCK), O_WRONLY);
	CHECK(ticks >= 5);
	EQUAL(outcome(peer), 0);
}

FILE_CASE(blocked_open_dies_of_a_signal)
{
	pid_t child = start_child();

	if (child == 0) {
		ualarm(20000, 0);
		_exit(open("fifo", O_RDONLY));
	}
	EQUAL(outcome(child), -SIGALRM);
}

CASE(blocked_opens_stall_nobody)
{
	pid_t writers[40];

	for (size_t i = 0; i < ARRAY_LENGTH(writers); i++) {
		OK(mkfifo(text("%zu", i), 0600));
		writers[i] = start_writer(text("%zu", i));
	}
	for (size_t i = ARRAY_LENGTH(writers); i-- > 0;) {
		SAME_TEXT(content(text("%zu", i)), "through");
		EQUAL(outcome(writers[i]), 0);
	}
}

FILE_CASE(waiting_writer_outlasts_the_name)
{
	struct gate opening = gate_new();
	pid_t child = start_child();

	if (child == 0) {
		gate_open(opening);
		_exit(write(open("fifo", O_WRONLY | O_CREAT, 0644), "data", 4) != 4);
	}
	gate_pass(opening);

	int fd = OK(open("fifo", O_RDONLY));

	OK(unlink("fifo"));
	SAME_TEXT(read_rest(fd), "data");
	EQUAL(outcome(child), 0);
	CHECK(!exists("fifo"));
}
