#include "vfs/inotify/queue.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* The first is Linux's default, and the second is for all watchers together. */
enum {
	QUEUED_EVENT_LIMIT = 16384,
	QUEUED_BYTE_LIMIT = 32 << 20,
};

int watcher_create(struct watches *watches, bool nonblocking, struct watcher **watcher,
		   struct host_fd *out)
{
	scoped_free struct watcher *made = calloc(1, sizeof(*made));
	struct epoll_event interest = {.events = EPOLLOUT | EPOLLET, .data.ptr = made};
	struct statx status;
	int ends[2];

	if (!made)
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (nonblocking ? SOCK_NONBLOCK : 0),
		       0, ends) < 0)
		return last_error();

	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};

	if (stat_descriptor(theirs, &status) < 0 || shutdown(ours.raw, SHUT_RD) < 0 ||
	    epoll_ctl(watches->bell, EPOLL_CTL_ADD, ours.raw, &interest) < 0)
		return last_error();
	made->guests_end = file_id_of(&status);
	made->own_end = host_fd_move(&ours);
	made->watches.seed = watches->of_host.seed;
	*watcher = move_pointer(&made);
	*out = host_fd_move(&theirs);
	return 0;
}

static void clear_queue(struct watches *watches, struct watcher *watcher)
{
	watches->queued_bytes -= watcher->queue.size;
	wire_writer_free(&watcher->queue);
	watcher->queue = (struct wire_writer){0};
	watcher->sent = watcher->queued = 0;
	watcher->overflowed = false;
}

void watcher_free(struct watches *watches, struct watcher *watcher)
{
	clear_queue(watches, watcher);
	host_fd_close(&watcher->own_end);
	id_map_free(&watcher->watches);
	free(watcher);
}

/* A reader that always lags a little would otherwise use up everybody's room. */
static void drop_sent(struct watches *watches, struct watcher *watcher)
{
	if (watcher->sent < watcher->queue.size / 2)
		return;
	watcher->queue.size -= watcher->sent;
	watches->queued_bytes -= watcher->sent;
	memmove(watcher->queue.data, watcher->queue.data + watcher->sent, watcher->queue.size);
	watcher->sent = 0;
}

void watcher_flush(struct watches *watches, struct watcher *watcher)
{
	for (; watcher->queued > 0; watcher->queued--) {
		const struct inotify_event *event = (void *)(watcher->queue.data + watcher->sent);
		size_t size = sizeof(*event) + event->len;

		if (send(watcher->own_end.raw, event, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
		    errno == EAGAIN) {
			drop_sent(watches, watcher);
			return;
		}
		watcher->sent += size;
	}
	clear_queue(watches, watcher);
}

static size_t encode(int number, struct watch_event event, char *out)
{
	size_t length = event.name ? strlen(event.name) : 0;
	size_t room = event.name ? (length / sizeof(struct inotify_event) + 1) *
					   sizeof(struct inotify_event)
				 : 0;
	const struct inotify_event head = {number, event.mask, event.cookie, (uint32_t)room};

	memset(mempcpy(out, &head, sizeof(head)), 0, room);
	if (event.name)
		memcpy(out + sizeof(head), event.name, length);
	return sizeof(head) + room;
}

/* As inotify(7) says, an event that equals the last one, still unread, is dropped. */
static bool repeats_unread(const struct watcher *watcher, const char *record, size_t size)
{
	int unread = 0;

	return size == watcher->latest_size && memcmp(record, watcher->latest, size) == 0 &&
	       (watcher->queued > 0 ||
		(ioctl(watcher->own_end.raw, TIOCOUTQ, &unread) == 0 && unread > 0));
}

void watcher_send(struct watches *watches, struct watcher *watcher, int number,
		  struct watch_event event)
{
	char record[sizeof(watcher->latest)];

	if (watcher->overflowed)
		return;
	if (watcher->queued >= QUEUED_EVENT_LIMIT ||
	    (watcher->queued > 0 && watches->queued_bytes >= QUEUED_BYTE_LIMIT)) {
		watcher->overflowed = true;
		number = -1;
		event = (struct watch_event){.mask = IN_Q_OVERFLOW};
	}

	size_t size = encode(number, event, record);

	if (repeats_unread(watcher, record, size))
		return;
	wire_put_raw(&watcher->queue, record, size);
	if (watcher->queue.failed)
		return;
	memcpy(watcher->latest, record, size);
	watcher->latest_size = size;
	watches->queued_bytes += size;
	if (watcher->queued++ == 0)
		watcher_flush(watches, watcher);
}
