#include "emulator/inotify/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
	QUEUED_EVENT_LIMIT = 16384,   /* Linux's default */
	QUEUED_BYTE_LIMIT = 32 << 20, /* for all instances together */
};

static size_t queued_bytes;

static void clear_queue(struct instance *instance)
{
	queued_bytes -= instance->queue.size;
	wire_writer_free(&instance->queue);
	instance->queue = (struct wire_writer){0};
	instance->sent = instance->queued = 0;
	instance->overflowed = false;
}

void instance_free(struct instance *instance)
{
	clear_queue(instance);
	host_fd_close(&instance->own_end);
	id_map_free(&instance->watches);
	free(instance);
}

/* A reader that always lags a little would otherwise use up everybody's room. */
static void drop_sent(struct instance *instance)
{
	if (instance->sent < instance->queue.size / 2)
		return;
	instance->queue.size -= instance->sent;
	queued_bytes -= instance->sent;
	memmove(instance->queue.data, instance->queue.data + instance->sent, instance->queue.size);
	instance->sent = 0;
}

void instance_flush(struct instance *instance)
{
	for (; instance->queued > 0; instance->queued--) {
		const struct inotify_event *event = (void *)(instance->queue.data + instance->sent);
		size_t size = sizeof(*event) + event->len;

		if (send(instance->own_end.raw, event, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
		    errno == EAGAIN) {
			drop_sent(instance);
			return;
		}
		instance->sent += size;
	}
	clear_queue(instance);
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

bool instance_has_unread(const struct instance *instance)
{
	int unread = 0;

	return instance->queued > 0 ||
	       (ioctl(instance->own_end.raw, TIOCOUTQ, &unread) == 0 && unread > 0);
}

/* As inotify(7) says, an event that equals the last one, still unread, is dropped. */
static bool repeats_unread(const struct instance *instance, const char *record, size_t size)
{
	return size == instance->latest_size && memcmp(record, instance->latest, size) == 0 &&
	       instance_has_unread(instance);
}

void instance_send(struct instance *instance, int number, struct watch_event event)
{
	char record[sizeof(instance->latest)];

	if (instance->overflowed)
		return;
	if (instance->queued >= QUEUED_EVENT_LIMIT ||
	    (instance->queued > 0 && queued_bytes >= QUEUED_BYTE_LIMIT)) {
		instance->overflowed = true;
		number = -1;
		event = (struct watch_event){.mask = IN_Q_OVERFLOW};
	}

	size_t size = encode(number, event, record);

	if (repeats_unread(instance, record, size))
		return;
	wire_put_raw(&instance->queue, record, size);
	if (instance->queue.failed)
		return;
	memcpy(instance->latest, record, size);
	instance->latest_size = size;
	queued_bytes += size;
	if (instance->queued++ == 0)
		instance_flush(instance);
}
