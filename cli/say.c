#include "cli/say.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/backlog.h"
#include "cli/ci_escape.h"
#include "cli/masking/masking.h"
#include "cli/nonblocking.h"

static struct host_fd destination = {STDERR_FILENO};
static struct backlog queue;
static bool waiting = true;
static uint64_t patient_until = NEVER;
static bool escapes_for_ci;
static struct say_stream shared;
static struct say_listener listener;
static struct say_holder holder;
static const struct say_frame *frame;

int say_to_file(const char *path)
{
	return host_fd_open(path, O_WRONLY | O_CREAT | O_APPEND, &destination);
}

int say_check_file(void)
{
	if (destination.raw == STDERR_FILENO || queue.error == 0 || queue.error == -EPIPE)
		return 0;
	host_fd_close(&destination);
	destination.raw = STDERR_FILENO;
	return queue.error;
}

struct host_fd say_destination(void)
{
	return destination;
}

/* poll(2) alone would not do: a guest could take the room before the write. */
void say_catch_up(void)
{
	scoped_fd fd = HOST_FD_NONE;

	if (!backlog_is_empty(&queue) && poll_now(destination, POLLOUT) &&
	    stream_reopen(destination, O_WRONLY, &fd) == 0)
		backlog_send(&queue, fd);
}

void say_stop_waiting(void)
{
	waiting = false;
}

/* A reader that has let the deadline pass gets one more second, and then only what fits. */
static void flush_queue(void)
{
	scoped_fd fd = HOST_FD_NONE;

	if (patient_until == NEVER)
		backlog_flush(&queue, destination, NEVER);
	else if (!backlog_is_empty(&queue) && stream_reopen(destination, O_WRONLY, &fd) == 0)
		backlog_flush(&queue, fd, patient_until);
}

void say_resume_waiting(uint64_t deadline)
{
	waiting = true;
	patient_until = deadline == NEVER ? NEVER : MAX(deadline, clock_now()) + 1000;
	flush_queue();
}

static const char *line_end(void)
{
	struct termios modes;

	return tcgetattr(destination.raw, &modes) == 0 && !(modes.c_oflag & OPOST) ? "\r\n" : "\n";
}

void say_escape_for_ci(const struct say_stream *stream)
{
	escapes_for_ci = true;
	shared = stream && destination.raw == STDERR_FILENO ? *stream : (struct say_stream){0};
}

void say_past_relay(void)
{
	shared = (struct say_stream){0};
}

void say_also_to(struct say_listener other)
{
	listener = other;
}

void say_held_by(struct say_holder other)
{
	holder = other;
}

void say_framed(const struct say_frame *other)
{
	frame = other;
}

static void insert_line(const char *line)
{
	ci_escape_end_line(shared.escaper, &shared.backlog->bytes);
	ci_escape(shared.escaper, (const uint8_t *)line, strlen(line), &shared.backlog->bytes);
}

void say_as_it_is(const char *text)
{
	scoped_free char *line = text_format("%s%s%s%s", frame ? frame->before : "", text,
					     line_end(), frame ? frame->after : "");

	if (shared.to && host_fd_valid(*shared.to))
		insert_line(line);
	else if (escapes_for_ci)
		ci_escape(&(struct ci_escaper){0}, (const uint8_t *)line, strlen(line),
			  &queue.bytes);
	else
		wire_put_raw(&queue.bytes, line, strlen(line));
	if (waiting)
		flush_queue();
	else
		say_catch_up();
}

void say_flush(uint64_t deadline)
{
	struct backlog *backlog = shared.backlog ? shared.backlog : &queue;
	scoped_fd fd = HOST_FD_NONE;

	if (!backlog_is_empty(backlog) && stream_reopen(destination, O_WRONLY, &fd) == 0)
		backlog_flush(backlog, fd, deadline);
}

void say(const char *format, ...)
{
	char *made = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&made, format, arguments);
	va_end(arguments);

	scoped_free char *unmasked = must_have(length < 0 ? NULL : made);
	scoped_free char *text = mask_text(unmasked);
	scoped_free char *escaped = escape_text(text);
	scoped_free char *line = text_format("cordon: %s", escaped);

	if (!holder.keeps || !holder.keeps(holder.self, line))
		say_as_it_is(line);
	if (listener.hear)
		listener.hear(listener.self, text);
}
