#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/nonblocking.h"
#include "launcher/streams/streams.h"
#include "launcher/terminal/tty.h"

static void assert_kind(long opened, enum stream_kind expected)
{
	scoped_fd fd = HOST_FD_NONE;

	assert_int_equal(host_fd_adopt(opened, &fd), 0);
	assert_int_equal(stream_classify(fd), expected);
}

static void assert_pair(int type, enum stream_kind expected)
{
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, type, 0, ends), 0);
	assert_kind(ends[0], expected);
	close(ends[1]);
}

static void files_and_devices_go_in_directly(void **state)
{
	(void)state;
	assert_kind(open("/etc/passwd", O_RDONLY), STREAM_DIRECT);
	assert_kind(open("/dev/null", O_RDWR), STREAM_DIRECT);
}

static void handles_are_recognised(void **state)
{
	(void)state;
	assert_kind(open("/", O_RDONLY), STREAM_DIRECTORY);
	assert_kind(open("/etc/passwd", O_PATH), STREAM_HANDLE);
	assert_kind(open("/proc/self/ns/mnt", O_RDONLY), STREAM_HANDLE);
	assert_kind(eventfd(0, 0), STREAM_HANDLE);
	assert_kind(syscall(SYS_pidfd_open, getpid(), 0), STREAM_HANDLE);
}

static void no_socket_goes_in_directly(void **state)
{
	(void)state;
	assert_pair(SOCK_STREAM, STREAM_RELAYED);
	assert_pair(SOCK_DGRAM, STREAM_RELAYED);
	assert_pair(SOCK_SEQPACKET, STREAM_RELAYED);
	assert_kind(socket(AF_UNIX, SOCK_STREAM, 0), STREAM_RELAYED);
	assert_kind(socket(AF_INET, SOCK_STREAM, 0), STREAM_RELAYED);
}

static void both_ends_of_a_pty_are_terminals(void **state)
{
	(void)state;
	scoped_fd master = HOST_FD_NONE;
	scoped_fd slave = HOST_FD_NONE;
	scoped_fd again = HOST_FD_NONE;

	assert_int_equal(pty_open_master(&master), 0);
	assert_int_equal(pty_open_slave(master, O_RDWR | O_NONBLOCK, &slave), 0);
	assert_int_equal(stream_classify(master), STREAM_TERMINAL);
	assert_int_equal(stream_classify(slave), STREAM_TERMINAL);
	assert_false(tty_has_reader(slave));
	/* Opening a master's path again would make a new pty. */
	assert_int_equal(tty_reopen(master, &again), 0);
	assert_int_equal(tty_device(again), tty_device(slave));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_and_devices_go_in_directly),
		cmocka_unit_test(handles_are_recognised),
		cmocka_unit_test(no_socket_goes_in_directly),
		cmocka_unit_test(both_ends_of_a_pty_are_terminals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
