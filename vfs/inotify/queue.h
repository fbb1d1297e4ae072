/*
 * Guests' inotify instances, and the events that wait in each. A guest reads from a seqpacket
 * socket, so no event is ever cut in two. The lock in inotify.c guards all this.
 */
#pragma once

#include <sys/inotify.h>

#include "vfs/tree/tree.h"

struct watch_event {
	uint32_t mask;
	uint32_t cookie;
	const char *name; /* NULL: of the watched file itself */
};

struct instance {
	struct file_id guests_end;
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

/* `epoll` is to tell when the guest has made room, or has closed `*out`. */
int instance_create(struct host_fd epoll, bool nonblocking, struct instance **instance,
		    struct host_fd *out);
void instance_free(struct instance *instance);

void instance_send(struct instance *instance, int number, struct watch_event event);
void instance_flush(struct instance *instance);
bool instance_has_unread(const struct instance *instance);
