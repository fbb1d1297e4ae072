#include "launcher/terminal/tty.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <termios.h>
#include <unistd.h>

#include "base/deadline.h"
#include "cli/backlog.h"

enum {
	/* For a terminal that never answers. One that does costs a single round trip. */
	ANSWER_PATIENCE_MS = 2000,
	MARKER_BITS = 24,
	MARKER_MASK = (1 << MARKER_BITS) - 1,
};

bool tty_in_background(struct host_fd fd)
{
	pid_t foreground = tcgetpgrp(fd.raw);

	return foreground > 0 && foreground != getpgrp();
}

bool tty_hung_up(struct host_fd fd)
{
	return poll_now(fd, 0);
}

int pty_open_master(struct host_fd *out)
{
	scoped_fd master = HOST_FD_NONE;
	int err = host_fd_open("/dev/ptmx", O_RDWR | O_NONBLOCK, &master);

	if (err < 0)
		return err;
	if (unlockpt(master.raw) < 0)
		return last_error();
	*out = host_fd_move(&master);
	return 0;
}

int pty_open_slave(struct host_fd master, int flags, struct host_fd *out)
{
	return host_fd_adopt(ioctl(master.raw, TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC), out);
}

/* Readers take turns under a lock, and even an empty read fails if it cannot have that at once. */
bool tty_has_reader(struct host_fd fd)
{
	char unused;

	return read(fd.raw, &unused, 0) < 0 && errno == EAGAIN;
}

/* A one asks for the cursor's position, and a zero for the terminal's attributes. */
static bool send_marker(struct host_fd output, uint32_t marker, uint64_t deadline)
{
	struct backlog queries = {0};

	for (int bit = MARKER_BITS - 1; bit >= 0; bit--)
		wire_print(&queries.bytes, "\033[%s", marker >> bit & 1 ? "6n" : "c");

	bool sent = backlog_flush(&queries, output, deadline);

	backlog_free(&queries);
	return sent;
}

/* The answers end in 'R' and 'c'. One byte at a time leaves later keys for the shell. */
static bool skip_to_marker(struct host_fd input, uint32_t marker, uint64_t deadline)
{
	uint32_t seen = 0;

	while ((seen & MARKER_MASK) != marker) {
		char byte = 0;

		if (clock_now() >= deadline || !poll_until(input, POLLIN, deadline) ||
		    read(input.raw, &byte, 1) != 1)
			return false;
		if (byte == 'R' || byte == 'c')
			seen = seen << 1 | (byte == 'R');
	}
	return true;
}

/*
 * Flushing alone would miss answers that are still on their way, over ssh for instance. Terminals
 * answer in order, so this asks questions of its own and waits for them. They come in a random
 * pattern, or a guest could end the wait early by having asked the same.
 */
void tty_discard_answers(struct host_fd input, struct host_fd output)
{
	const uint64_t deadline = clock_now() + ANSWER_PATIENCE_MS;
	uint32_t random = 0;
	bool seeded = getrandom(&random, sizeof(random), GRND_INSECURE) == sizeof(random);
	/* The leading one keeps a shorter run of answers from matching. */
	const uint32_t marker = (random & MARKER_MASK) | 1U << (MARKER_BITS - 1);

	if (!seeded || !send_marker(output, marker, deadline) ||
	    !skip_to_marker(input, marker, deadline))
		tcflush(input.raw, TCIFLUSH);
}
