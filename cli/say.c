#include "cli/say.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/text.h"
#include "cli/await.h"

static struct host_fd destination = {STDERR_FILENO};

int say_to_file(const char *path)
{
	return host_fd_open(path, O_WRONLY | O_CREAT | O_APPEND, &destination);
}

bool say_is_ready(void)
{
	return await_now(destination, POLLOUT);
}

static const char *line_end(void)
{
	struct termios modes;

	return tcgetattr(destination.raw, &modes) == 0 && !(modes.c_oflag & OPOST) ? "\r\n" : "\n";
}

static void write_line(const char *line)
{
	/* A guest shares standard error, and may have made it non-blocking. */
	while (*line && await_ready(destination, POLLOUT, NEVER)) {
		ssize_t written = write(destination.raw, line, strlen(line));

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return;
		if (written > 0)
			line += written;
	}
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
	scoped_free char *line = text_format("cordon: %s%s", escaped, line_end());

	write_line(line);
}
