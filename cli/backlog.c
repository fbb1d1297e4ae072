#include "cli/backlog.h"

#include <poll.h>

#include "base/deadline.h"
#include "cli/nonblocking.h"

bool backlog_is_empty(const struct backlog *backlog)
{
	return backlog->sent == backlog->bytes.size;
}

void backlog_note_error(struct backlog *backlog, int err)
{
	if (backlog->error == 0)
		backlog->error = err;
}

int backlog_send(struct backlog *backlog, struct host_fd fd)
{
	if (backlog_is_empty(backlog))
		return 0;

	ssize_t sent = stream_write_now(fd, backlog->bytes.data + backlog->sent,
					backlog->bytes.size - backlog->sent);

	if (sent == -EAGAIN || sent == -EINTR)
		return 0;
	if (sent > 0)
		backlog->sent += (size_t)sent;
	else
		backlog_note_error(backlog, (int)sent);
	if (sent < 0 || backlog_is_empty(backlog))
		backlog->sent = backlog->bytes.size = 0;
	return sent < 0 ? (int)sent : 0;
}

bool backlog_flush(struct backlog *backlog, struct host_fd fd, uint64_t deadline)
{
	while (!backlog_is_empty(backlog))
		if (!poll_until(fd, POLLOUT, deadline) || backlog_send(backlog, fd) < 0)
			return false;
	return true;
}

void backlog_abandon(struct backlog *backlog)
{
	if (!backlog_is_empty(backlog))
		backlog_note_error(backlog, -ETIMEDOUT);
	backlog_free(backlog);
}

void backlog_free(struct backlog *backlog)
{
	wire_writer_free(&backlog->bytes);
	backlog->sent = 0;
}
