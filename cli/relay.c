#include "cli/relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/await.h"

/* Others may share a socket's O_NONBLOCK flag, so it is left alone. */
static ssize_t read_now(struct host_fd fd, void *data, size_t size)
{
	ssize_t got = recv(fd.raw, data, size, MSG_DONTWAIT);

	return checked(got < 0 && errno == ENOTSOCK ? read(fd.raw, data, size) : got);
}

static ssize_t write_now(struct host_fd fd, const void *data, size_t size)
{
	ssize_t sent = send(fd.raw, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);

	return checked(sent < 0 && errno == ENOTSOCK ? write(fd.raw, data, size) : sent);
}

bool backlog_is_empty(const struct backlog *backlog)
{
	return backlog->sent == backlog->bytes.size;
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

void backlog_free(struct backlog *backlog)
{
	wire_writer_free(&backlog->bytes);
	backlog->sent = 0;
}

struct pollfd relay_watch(const struct relay *relay)
{
	if (backlog_is_empty(&relay->backlog))
		return (struct pollfd){.fd = relay->from.raw, .events = POLLIN};
	return (struct pollfd){.fd = relay->to.raw, .events = POLLOUT};
}

/* The backlog must be empty. */
static ssize_t fill(struct relay *relay)
{
	struct wire_writer *bytes = &relay->backlog.bytes;
	ssize_t got =
		read_now(relay->from, must_have(wire_reserve(bytes, relay->chunk)), relay->chunk);

	bytes->size = got > 0 ? (size_t)got : 0;
	return got;
}

void relay_advance(struct relay *relay)
{
	ssize_t got = backlog_is_empty(&relay->backlog) ? fill(relay) : 1;

	if (got == -EAGAIN || got == -EINTR)
		return;
	if (got <= 0 || backlog_send(&relay->backlog, relay->to) < 0)
		relay_close(relay);
}

void relay_drain(struct relay *relay, uint64_t deadline)
{
	while (host_fd_valid(relay->from) && backlog_flush(&relay->backlog, relay->to, deadline))
		if (fill(relay) <= 0)
			return;
}

void relay_close(struct relay *relay)
{
	host_fd_close(&relay->from);
	host_fd_close(&relay->to);
	backlog_free(&relay->backlog);
}
