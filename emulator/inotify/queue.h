/*
 * Guests' inotify instances, and the events that wait in each. A guest reads from a seqpacket
 * socket, so no event is ever cut in two.
 */
#pragma once

#include <limits.h>
#include <sys/inotify.h>

#include "base/fd.h"
#include "base/id_map.h"
#include "base/wire.h"

struct watch_event {
	uint32_t mask;
	uint32_t cookie;
	const char *name; /* NULL: of the watched file itself */
};

struct instance {
	uint64_t guests_end; /* its inode */
	struct host_fd own_end;
	struct id_map watches; /* by number */
	int last_number;

	struct wire_writer queue; /* events that the socket has had no room for */
	size_t sent;
	size_t queued;
	bool overflowed;
	size_t latest_size;
	char latest[sizeof(struct inotify_event) + NAME_MAX + 1];
};

void instance_free(struct instance *instance);

void instance_send(struct instance *instance, int number, struct watch_event event);
void instance_flush(struct instance *instance);
bool instance_has_unread(const struct instance *instance);
