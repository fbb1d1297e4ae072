/*
 * One inotify instance. The guest reads from a seqpacket socket, so no event is ever cut in two.
 * The watches' lock guards all this.
 */
#pragma once

#include "vfs/inotify/watch.h"

struct watcher {
	struct watcher *next;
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

int watcher_create(struct watches *watches, bool nonblocking, struct watcher **watcher,
		   struct host_fd *out);
void watcher_free(struct watches *watches, struct watcher *watcher);

void watcher_send(struct watches *watches, struct watcher *watcher, int number,
		  struct watch_event event);
void watcher_flush(struct watches *watches, struct watcher *watcher);
