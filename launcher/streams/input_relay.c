/*
 * Nothing tells a pipe's writer how much has been read, except that a full pipe gets room. So the
 * pipe is given just the size that the bytes on offer fill. When it has room, what is left in it is
 * withdrawn, counted, and offered again in a smaller pipe.
 */
#include "launcher/streams/input_relay.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"

enum {
	/* It holds any UDP datagram, and is a pipe's usual size. */
	WINDOW_BYTES = 65536
};

static enum input_kind kind_of(struct host_fd source)
{
	struct stat status = {0};

	fstat(source.raw, &status);
	if (S_ISFIFO(status.st_mode))
		return INPUT_PIPE;
	if (S_ISSOCK(status.st_mode))
		return INPUT_SOCKET;
	return !S_ISCHR(status.st_mode) && lseek(source.raw, 0, SEEK_CUR) >= 0 ? INPUT_FILE
									       : INPUT_DEVICE;
}

static int open_pipe(struct host_fd *reader, struct host_fd *writer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	reader->raw = ends[0];
	writer->raw = ends[1];
	return 0;
}

int input_relay_open(struct input_relay *relay, struct host_fd source, struct host_fd *guest)
{
	const int err = open_pipe(&relay->reader, &relay->writer);

	if (err < 0)
		return err;
	relay->source = source;
	relay->kind = kind_of(source);
	relay->window = must_have(malloc(WINDOW_BYTES));
	if (fcntl(relay->writer.raw, F_SETFL, O_NONBLOCK) < 0)
		return last_error();
	return host_fd_duplicate(relay->reader, guest);
}

static ssize_t peek_pipe(struct host_fd source, uint8_t *window)
{
	scoped_fd reader = HOST_FD_NONE;
	scoped_fd writer = HOST_FD_NONE;
	ssize_t size = open_pipe(&reader, &writer);

	if (size == 0)
		size = checked(tee(source.raw, writer.raw, WINDOW_BYTES, SPLICE_F_NONBLOCK));
	return size <= 0 ? size : checked(read(reader.raw, window, (size_t)size));
}

static ssize_t peek(const struct input_relay *relay)
{
	const int source = relay->source.raw;

	if (relay->kind == INPUT_PIPE)
		return peek_pipe(relay->source, relay->window);
	if (relay->kind == INPUT_SOCKET)
		return checked(recv(source, relay->window, WINDOW_BYTES, MSG_PEEK | MSG_DONTWAIT));
	if (relay->kind == INPUT_FILE)
		return checked(
			pread(source, relay->window, WINDOW_BYTES, lseek(source, 0, SEEK_CUR)));
	return checked(read(source, relay->window, WINDOW_BYTES));
}

/* Unlike read(2), this never blocks, whatever flags the pipe's other users have set. */
static void discard_from_pipe(struct host_fd source, size_t size)
{
	scoped_fd null = HOST_FD_NONE;

	if (host_fd_open("/dev/null", O_WRONLY, &null) == 0)
		splice(source.raw, NULL, null.raw, NULL, size, SPLICE_F_NONBLOCK);
}

/* A datagram goes whole, as it does when a program reads a part of it. */
static void consume(struct input_relay *relay)
{
	const size_t size = relay->offered;

	relay->size = relay->offered = 0;
	if (size == 0)
		return;
	relay->was_read = true;
	if (relay->kind == INPUT_PIPE)
		discard_from_pipe(relay->source, size);
	else if (relay->kind == INPUT_SOCKET)
		recv(relay->source.raw, relay->window, size, MSG_DONTWAIT);
	else if (relay->kind == INPUT_FILE)
		lseek(relay->source.raw, (off_t)size, SEEK_CUR);
}

/* The command shares the reader's flags, and vmsplice(2) reads without looking at them. */
static void withdraw(struct input_relay *relay)
{
	static uint8_t unread[WINDOW_BYTES];
	const ssize_t size = vmsplice(relay->reader.raw, &(struct iovec){unread, sizeof(unread)}, 1,
				      SPLICE_F_NONBLOCK);

	if (size > 0)
		relay->offered -= MIN((size_t)size, relay->offered);
}

/* A pipe's size is a power of two, in pages. */
static void offer(struct input_relay *relay)
{
	const size_t page = (size_t)getpagesize();
	const size_t left = relay->size - relay->offered;
	size_t room = page;

	while (2 * room <= roundup(left, page))
		room *= 2;
	fcntl(relay->writer.raw, F_SETPIPE_SZ, (int)room);

	const ssize_t sent =
		write(relay->writer.raw, relay->window + relay->offered, MIN(left, room));

	if (sent > 0)
		relay->offered += (size_t)sent;
}

struct pollfd input_relay_watch(const struct input_relay *relay)
{
	if (relay->size > 0 || !host_fd_valid(relay->writer))
		return (struct pollfd){.fd = relay->writer.raw, .events = POLLOUT};
	return (struct pollfd){.fd = relay->source.raw, .events = POLLIN};
}

/* What was never readable, such as a listening socket or what nohup(1) leaves, is merely empty. */
static void refill(struct input_relay *relay)
{
	const ssize_t size = peek(relay);

	if (size > 0)
		relay->size = (size_t)size;
	else if (size != -EAGAIN && size != -EINTR)
		host_fd_close(&relay->writer);
	if (!host_fd_valid(relay->writer) && (relay->was_read || size == -EIO))
		relay->error = (int)size;
}

void input_relay_advance(struct input_relay *relay)
{
	if (relay->size == 0) {
		refill(relay);
	} else {
		withdraw(relay);
		if (relay->offered == relay->size)
			consume(relay);
	}
	if (relay->size > 0)
		offer(relay);
}

void input_relay_close(struct input_relay *relay)
{
	if (relay->size > 0) {
		withdraw(relay);
		consume(relay);
	}
	host_fd_close(&relay->writer);
	host_fd_close(&relay->reader);
	free(relay->window);
	relay->window = NULL;
}
