/*
 * Gives a command its standard input through a pipe, and takes from the operator's descriptor only
 * what the command has read. So `while read line; do cordon exec ...; done` sees every line.
 */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/fd.h"

/* How bytes can be looked at without taking them. */
enum input_kind {
	INPUT_PIPE,
	INPUT_SOCKET,
	INPUT_FILE,
	INPUT_DEVICE, /* they cannot */
};

struct input_relay {
	struct host_fd source; /* borrowed */
	enum input_kind kind;
	struct host_fd writer; /* of the command's pipe; none once the input has ended */
	struct host_fd reader;
	uint8_t *window; /* a copy of the source's next `size` bytes */
	size_t size;
	size_t offered; /* of those, how many are in the pipe or have been read from it */
	bool was_read;
	int error; /* a negative errno, if the command's input was cut short */
};

#define INPUT_RELAY_NONE ((struct input_relay){.writer = HOST_FD_NONE, .reader = HOST_FD_NONE})

int input_relay_open(struct input_relay *relay, struct host_fd source, struct host_fd *guest);

/* What must be ready before input_relay_advance() can do anything. */
struct pollfd input_relay_watch(const struct input_relay *relay);
void input_relay_advance(struct input_relay *relay);

/* Leaves the source just after the last byte that was read. Later reads find the input's end. */
void input_relay_close(struct input_relay *relay);
