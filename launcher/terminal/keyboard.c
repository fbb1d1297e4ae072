#include "launcher/terminal/keyboard.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
	/* All that a terminal's input queue holds; see termios(3). */
	QUEUE_SIZE = 4096
};

bool modes_are_plain(const struct termios *modes)
{
	return (modes->c_lflag & ICANON) && (modes->c_lflag & ECHO);
}

/* The descriptor blocks where the terminal could not be opened again. */
static bool has_input(struct host_fd fd)
{
	struct pollfd watch = {.fd = fd.raw, .events = POLLIN};

	return poll(&watch, 1, 0) > 0 && watch.revents == POLLIN;
}

/*
 * A query that reached the terminal unfiltered, as through `| cat`, leaves its answer in the line.
 * Answers that are strings can hold the clipboard, and no key sends one. Returns the new size.
 */
static size_t cut_answers(char *line, size_t size)
{
	for (size_t i = 0; i + 1 < size; i++) {
		if (line[i] == '\033' && line[i + 1] && strchr("]P_", line[i + 1])) {
			line[i] = '\n';
			return i + 1;
		}
	}
	return size;
}

/* In line mode the end-of-file key is not delivered: it shows as a line without an ending. */
static bool append_line(struct host_fd fd, const struct termios *modes, struct wire_writer *typed)
{
	char line[QUEUE_SIZE];

	if (!has_input(fd))
		return false;

	ssize_t size = read(fd.raw, line, sizeof(line));

	if (size < 0)
		return false;
	size = (ssize_t)cut_answers(line, (size_t)size);
	wire_put_raw(typed, line, (size_t)size);
	if (size == 0 || line[size - 1] != '\n')
		wire_put_u8(typed, modes->c_cc[VEOF]);
	return true;
}

static bool go_raw(const struct keyboard *keyboard)
{
	struct termios modes = keyboard->usual;

	cfmakeraw(&modes);
	/* On a serial line these describe the wire. */
	modes.c_cflag = keyboard->usual.c_cflag;
	return tcsetattr(keyboard->fd.raw, TCSANOW, &modes) == 0;
}

void keyboard_take(struct keyboard *keyboard, struct wire_writer *typed)
{
	if (tcgetattr(keyboard->fd.raw, &keyboard->usual) < 0)
		return;
	/* Leaving line mode would turn each end-of-file key in the queue into a NUL. */
	while ((keyboard->usual.c_lflag & ICANON) && typed->size < QUEUE_SIZE)
		if (!append_line(keyboard->fd, &keyboard->usual, typed))
			break;
	keyboard->raw = go_raw(keyboard);
	keyboard->suspend_typed = false;
}

void keyboard_restore(struct keyboard *keyboard)
{
	if (keyboard->raw)
		tcsetattr(keyboard->fd.raw, TCSANOW, &keyboard->usual);
	keyboard->raw = false;
}

void keyboard_reassert(struct keyboard *keyboard)
{
	if (keyboard->raw)
		go_raw(keyboard);
}

void keyboard_read(struct keyboard *keyboard, struct wire_writer *typed)
{
	char keys[QUEUE_SIZE];
	ssize_t size = has_input(keyboard->fd) ? read(keyboard->fd.raw, keys, sizeof(keys)) : 0;

	if (size <= 0)
		return;
	keyboard->interrupts_typed += memchr(keys, keyboard->usual.c_cc[VINTR], size) != NULL;
	keyboard->suspend_typed |= memchr(keys, keyboard->usual.c_cc[VSUSP], size) != NULL;
	wire_put_raw(typed, keys, (size_t)size);
}

void keyboard_read_line(struct keyboard *keyboard, struct wire_writer *typed)
{
	struct termios modes;

	if (tcgetattr(keyboard->fd.raw, &modes) == 0 && modes_are_plain(&modes))
		append_line(keyboard->fd, &modes, typed);
}
