#include "cli/say.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/await.h"
#include "cli/relay.h"
#include "cli/tty.h"

static struct host_fd destination = {STDERR_FILENO};
static struct backlog queue;
static bool waiting = true;

int say_to_file(const char *path)
{
	return host_fd_open(path, O_WRONLY | O_CREAT | O_APPEND, &destination);
}

struct host_fd say_destination(void)
{
	return destination;
}

/* poll(2) alone would not do: a guest could take the room before the write. */
static int open_non_blocking(struct host_fd *out)
{
	scoped_free char *link = text_format("/proc/self/fd/%d", destination.raw);
	struct stat status;

	if (isatty(destination.raw))
		return tty_reopen(destination, out);
	if (fstat(destination.raw, &status) == 0 && S_ISFIFO(status.st_mode) &&
	    host_fd_open(link, O_WRONLY | O_NONBLOCK, out) == 0)
		return 0;
	return host_fd_duplicate(destination, out);
}

void say_catch_up(void)
{
	scoped_fd fd = HOST_FD_NONE;

	if (!backlog_is_empty(&queue) && await_now(destination, POLLOUT) &&
	    open_non_blocking(&fd) == 0)
		backlog_send(&queue, fd);
}

void say_stop_waiting(void)
{
	waiting = false;
}

void say_resume_waiting(void)
{
	waiting = true;
	backlog_flush(&queue, destination, NEVER);
}

static const char *line_end(void)
{
	struct termios modes;

	return tcgetattr(destination.raw, &modes) == 0 && !(modes.c_oflag & OPOST) ? "\r\n" : "\n";
}

void say(const char *format, ...)
{
	char *made = NULL;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&made, format, arguments);
	va_end(arguments);

	scoped_free char *text = must_have(length < 0 ? NULL : made);
	scoped_free char *escaped = escape_text(text);

	wire_print(&queue.bytes, "cordon: %s%s", escaped, line_end());
	if (waiting)
		backlog_flush(&queue, destination, NEVER);
	else
		say_catch_up();
}
