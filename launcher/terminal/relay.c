#include "launcher/terminal/relay.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/await.h"
#include "base/scoped.h"
#include "base/text.h"
#include "launcher/terminal/tty.h"

enum {
	/* It must fit in a datagram. */
	CHUNK_BYTES = 32768
};

enum {
	WATCH_FROM,
	WATCH_TO,
};

int stream_reopen(struct host_fd fd, int access, struct host_fd *out)
{
	scoped_free char *link = text_format("/proc/self/fd/%d", fd.raw);
	struct stat status;

	if (isatty(fd.raw))
		return tty_reopen(fd, out);
	/* A FIFO that is opened to read after its writers have gone never reports their end. */
	if (access == O_WRONLY && fstat(fd.raw, &status) == 0 && S_ISFIFO(status.st_mode) &&
	    host_fd_open(link, O_WRONLY | O_NONBLOCK, out) == 0)
		return 0;
	return host_fd_duplicate(fd, out);
}

/* A pipe of another user's cannot be opened again as non-blocking. */
static bool is_blocking_pipe(struct host_fd fd)
{
	struct stat status;

	return !(fcntl(fd.raw, F_GETFL) & O_NONBLOCK) && fstat(fd.raw, &status) == 0 &&
	       S_ISFIFO(status.st_mode);
}

/* Others may share a socket's O_NONBLOCK flag, so it is left alone. */
static ssize_t write_now(struct host_fd fd, const void *data, size_t size)
{
	ssize_t sent = checked(send(fd.raw, data, size, MSG_DONTWAIT | MSG_NOSIGNAL));

	if (sent != -ENOTSOCK)
		return sent;
	if (!is_blocking_pipe(fd))
		return checked(write(fd.raw, data, size));
	return await_now(fd, POLLOUT) ? checked(write(fd.raw, data, MIN(size, PIPE_BUF))) : -EAGAIN;
}

size_t allowance_take(struct allowance *allowance, size_t size)
{
	if (!allowance || allowance->limit == 0)
		return size;

	const size_t granted = MIN(size, allowance->limit - allowance->used);

	allowance->used += granted;
	allowance->exceeded |= granted < size;
	return granted;
}

bool backlog_is_empty(const struct backlog *backlog)
{
	return backlog->sent == backlog->bytes.size;
}

static void note_error(struct backlog *backlog, int err)
{
	if (backlog->error == 0)
		backlog->error = err;
}

int backlog_send(struct backlog *backlog, struct host_fd fd)
{
	if (backlog_is_empty(backlog))
		return 0;

	ssize_t sent = write_now(fd, backlog->bytes.data + backlog->sent,
				 backlog->bytes.size - backlog->sent);

	if (sent == -EAGAIN || sent == -EINTR)
		return 0;
	if (sent > 0)
		backlog->sent += (size_t)sent;
	else
		note_error(backlog, (int)sent);
	if (sent < 0 || backlog_is_empty(backlog))
		backlog->sent = backlog->bytes.size = 0;
	return sent < 0 ? (int)sent : 0;
}

bool backlog_flush(struct backlog *backlog, struct host_fd fd, uint64_t deadline)
{
	while (!backlog_is_empty(backlog))
		if (!await_ready(fd, POLLOUT, deadline) || backlog_send(backlog, fd) < 0)
			return false;
	return true;
}

void backlog_abandon(struct backlog *backlog)
{
	if (!backlog_is_empty(backlog))
		note_error(backlog, -ETIMEDOUT);
	backlog_free(backlog);
}

void backlog_free(struct backlog *backlog)
{
	wire_writer_free(&backlog->bytes);
	backlog->sent = 0;
}

/* `to` is always watched, so that once its reader has gone, the command's very next write fails. */
void relay_watch(const struct relay *relay, struct pollfd watches[RELAY_WATCHES])
{
	const bool is_empty = backlog_is_empty(&relay->backlog);

	watches[WATCH_FROM] =
		(struct pollfd){.fd = is_empty ? relay->from.raw : -1, .events = POLLIN};
	watches[WATCH_TO] = (struct pollfd){.fd = relay->to.raw, .events = is_empty ? 0 : POLLOUT};
}

/* The backlog must be empty. */
static ssize_t fill(struct relay *relay)
{
	struct wire_writer *bytes = &relay->backlog.bytes;
	const ssize_t got = checked(
		read(relay->from.raw, must_have(wire_reserve(bytes, CHUNK_BYTES)), CHUNK_BYTES));

	bytes->size = got > 0 ? allowance_take(relay->allowance, (size_t)got) : 0;
	if ((relay->defuses || relay->filters) && bytes->size > 0) {
		scoped_writer raw = *bytes;

		*bytes = (struct wire_writer){0};
		if (relay->filters)
			sequence_filter_feed(&relay->filter, raw.data, raw.size, bytes);
		else
			defuse(&relay->defuser, raw.data, raw.size, bytes);
	}
	return got;
}

void relay_insert(struct relay *relay, const char *line)
{
	if (relay->defuser.in_line)
		defuse(&relay->defuser, (const uint8_t *)"\n", 1, &relay->backlog.bytes);
	defuse(&relay->defuser, (const uint8_t *)line, strlen(line), &relay->backlog.bytes);
}

void relay_catch_up(struct relay *relay)
{
	if (!host_fd_valid(relay->from))
		return;

	ssize_t got = backlog_is_empty(&relay->backlog) ? fill(relay) : 1;

	if (got == -EAGAIN || got == -EINTR)
		return;
	if (got == 0)
		screen_reset(&relay->filter.modes, &relay->backlog.bytes);
	if (backlog_send(&relay->backlog, relay->to) < 0 ||
	    (got <= 0 && backlog_is_empty(&relay->backlog)))
		relay_close(relay);
}

void relay_advance(struct relay *relay, const struct pollfd watches[RELAY_WATCHES])
{
	if (watches[WATCH_FROM].revents || watches[WATCH_TO].revents)
		relay_catch_up(relay);
	if (watches[WATCH_TO].revents & (POLLERR | POLLHUP))
		relay_close(relay);
}

/* A network file system may tell of a failed write only when a descriptor is closed. */
static void note_late_error(struct relay *relay)
{
	const int copy = fcntl(relay->to.raw, F_DUPFD_CLOEXEC, 0);

	if (copy >= 0 && close(copy) < 0)
		note_error(&relay->backlog, last_error());
}

void relay_drain(struct relay *relay, uint64_t deadline)
{
	int waiting = 0;

	if (!host_fd_valid(relay->to))
		return;
	/* A server that a job has left behind may go on writing for ever. */
	ioctl(relay->from.raw, FIONREAD, &waiting);
	for (ssize_t got = 1;
	     got > 0 && waiting > 0 && backlog_flush(&relay->backlog, relay->to, deadline);
	     waiting -= (int)got)
		got = fill(relay);
	if (relay->defuses && defuser_is_primed(&relay->defuser))
		relay_insert(relay, "");
	screen_reset(&relay->filter.modes, &relay->backlog.bytes);
	backlog_flush(&relay->backlog, relay->to, deadline);
	backlog_abandon(&relay->backlog);
	note_late_error(relay);
}

void relay_close(struct relay *relay)
{
	if (relay->defuses && host_fd_valid(relay->to) && defuser_is_primed(&relay->defuser))
		write_now(relay->to, "\n", 1);
	if (host_fd_valid(relay->to))
		note_late_error(relay);
	host_fd_close(&relay->from);
	host_fd_close(&relay->to);
	sequence_filter_free(&relay->filter);
	backlog_free(&relay->backlog);
}
