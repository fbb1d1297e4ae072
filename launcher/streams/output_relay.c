#include "launcher/streams/output_relay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/nonblocking.h"

enum {
	/* It must fit in a datagram. */
	CHUNK_BYTES = 32768
};

enum {
	WATCH_FROM,
	WATCH_TO,
};

/* `to` is always watched, so that once its reader has gone, the command's very next write fails. */
void output_relay_watch(const struct output_relay *relay, struct pollfd watches[RELAY_WATCHES])
{
	const bool is_empty = backlog_is_empty(&relay->backlog);

	watches[WATCH_FROM] =
		(struct pollfd){.fd = is_empty ? relay->from.raw : -1, .events = POLLIN};
	watches[WATCH_TO] = (struct pollfd){.fd = relay->to.raw, .events = is_empty ? 0 : POLLOUT};
}

/* The backlog must be empty. */
static ssize_t fill(struct output_relay *relay)
{
	struct wire_writer *bytes = &relay->backlog.bytes;
	const ssize_t got = checked(
		read(relay->from.raw, must_have(wire_reserve(bytes, CHUNK_BYTES)), CHUNK_BYTES));

	bytes->size = got > 0 ? output_limit_take(relay->output_limit, (size_t)got) : 0;
	if (relay->filters && bytes->size > 0) {
		scoped_writer raw = *bytes;

		*bytes = (struct wire_writer){0};
		sequence_filter_feed(&relay->filter, raw.data, raw.size, bytes);
	}
	if (relay->escapes_for_ci && bytes->size > 0) {
		scoped_writer raw = *bytes;

		*bytes = (struct wire_writer){0};
		ci_escape(&relay->escaper, raw.data, raw.size, bytes);
	}
	return got;
}

void output_relay_catch_up(struct output_relay *relay)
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
		output_relay_close(relay);
}

void output_relay_advance(struct output_relay *relay, const struct pollfd watches[RELAY_WATCHES])
{
	if (watches[WATCH_FROM].revents || watches[WATCH_TO].revents)
		output_relay_catch_up(relay);
	if (watches[WATCH_TO].revents & (POLLERR | POLLHUP))
		output_relay_close(relay);
}

/* A network file system may tell of a failed write only when a descriptor is closed. */
static void note_late_error(struct output_relay *relay)
{
	const int copy = fcntl(relay->to.raw, F_DUPFD_CLOEXEC, 0);

	if (copy >= 0 && close(copy) < 0)
		backlog_note_error(&relay->backlog, last_error());
}

void output_relay_drain(struct output_relay *relay, uint64_t deadline)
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
	if (relay->escapes_for_ci && ci_escaper_is_in_command(&relay->escaper))
		ci_escape_end_line(&relay->escaper, &relay->backlog.bytes);
	screen_reset(&relay->filter.modes, &relay->backlog.bytes);
	backlog_flush(&relay->backlog, relay->to, deadline);
	backlog_abandon(&relay->backlog);
	note_late_error(relay);
}

void output_relay_close(struct output_relay *relay)
{
	if (relay->escapes_for_ci && host_fd_valid(relay->to) &&
	    ci_escaper_is_in_command(&relay->escaper))
		stream_write_now(relay->to, "\n", 1);
	if (host_fd_valid(relay->to))
		note_late_error(relay);
	host_fd_close(&relay->from);
	host_fd_close(&relay->to);
	sequence_filter_free(&relay->filter);
	backlog_free(&relay->backlog);
}
