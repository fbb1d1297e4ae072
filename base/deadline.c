#include "base/deadline.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <time.h>

enum {
	SIGNAL_CHECK_MS = 250
};

uint64_t clock_now(void)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

int clock_until(uint64_t deadline)
{
	if (deadline == NEVER)
		return -1;

	uint64_t now = clock_now();

	return deadline > now ? (int)MIN(deadline - now, INT_MAX) : 0;
}

static bool poll_one(struct host_fd fd, short events, int timeout)
{
	struct pollfd watch = {.fd = fd.raw, .events = events};

	return poll(&watch, 1, timeout) > 0;
}

bool poll_now(struct host_fd fd, short events)
{
	return poll_one(fd, events, 0);
}

static bool asked_to_end(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 &&
	       (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) ||
		sigismember(&pending, SIGQUIT));
}

bool poll_until(struct host_fd fd, short events, uint64_t deadline)
{
	while (!poll_one(fd, events, clock_until(MIN(deadline, clock_now() + SIGNAL_CHECK_MS))))
		if (clock_now() >= deadline || asked_to_end())
			return false;
	return true;
}
