#include "netstack-shim/egress/core/channel.h"

#include <string.h>
#include <sys/queue.h>

#include "base/scoped.h"

enum {
	REQUESTS_PER_TURN = 32,
	/* Beyond this, no request is read, so only what is already open can add to the queue. */
	MOST_QUEUED = 1024,
};

struct queued {
	STAILQ_ENTRY(queued) link;
	size_t size;
	uint8_t bytes[]; /* the used part of a message */
};

struct channel {
	struct host_fd fd;
	struct channel_handlers handlers;
	struct event *readable;
	struct event *writable;
	STAILQ_HEAD(, queued) queue;
	size_t queued;
	bool ended;
};

/* Returns false if there is no room yet. After any other failure, reading finds the end. */
static bool try_send(const struct channel *channel, const struct uplink_message *message)
{
	return uplink_send(channel->fd, message, HOST_FD_NONE, MSG_DONTWAIT) != -EAGAIN;
}

void channel_send(struct egress *egress, const struct uplink_message *message)
{
	struct channel *channel = egress->channel;

	if (channel->queued == 0 && try_send(channel, message))
		return;

	const size_t size = offsetof(struct uplink_message, data) + message->size;
	struct queued *entry = must_have(malloc(sizeof(*entry) + size));

	entry->size = size;
	memcpy(entry->bytes, message, size);
	STAILQ_INSERT_TAIL(&channel->queue, entry, link);
	if (++channel->queued > MOST_QUEUED)
		event_del(channel->readable);
	event_add(channel->writable, NULL);
}

void channel_answer(struct egress *egress, struct ticket ticket, enum uplink_kind kind, int error)
{
	channel_send(egress, &(struct uplink_message){.id = ticket.id,
						      .kind = kind,
						      .error = error,
						      .address = ticket.address});
}

static void on_writable(evutil_socket_t fd, short what, void *self)
{
	struct channel *channel = self;
	struct uplink_message message;

	(void)fd;
	(void)what;
	for (; channel->queued > 0; channel->queued--) {
		struct queued *entry = STAILQ_FIRST(&channel->queue);

		if (!try_send(channel, memcpy(&message, entry->bytes, entry->size))) {
			event_add(channel->writable, NULL);
			return;
		}
		STAILQ_REMOVE_HEAD(&channel->queue, link);
		free(entry);
	}
	if (!channel->ended)
		event_add(channel->readable, NULL);
}

static void on_readable(evutil_socket_t fd, short what, void *self)
{
	struct egress *egress = self;
	struct channel *channel = egress->channel;
	struct uplink_message request;

	(void)fd;
	(void)what;
	for (int i = 0; i < REQUESTS_PER_TURN; i++) {
		scoped_fd guest = HOST_FD_NONE;
		const int result = uplink_receive(channel->fd, &request, &guest, MSG_DONTWAIT);

		if (result == -EAGAIN)
			return;
		if (result <= 0) {
			channel->ended = true;
			event_del(channel->readable);
			channel->handlers.closed(egress);
			return;
		}
		channel->handlers.request(egress, &request, &guest);
	}
}

static void on_closed(evutil_socket_t fd, short what, void *self)
{
	struct egress *egress = self;

	(void)fd;
	(void)what;
	egress->channel->handlers.closed(egress);
}

void channel_retire(struct egress *egress)
{
	struct channel *channel = egress->channel;

	channel->ended = true;
	event_del(channel->readable);
	event_add(must_have(event_new(egress->loop, channel->fd.raw, EV_CLOSED, on_closed, egress)),
		  NULL);
}

void channel_open(struct egress *egress, struct channel_handlers handlers)
{
	struct channel *channel = must_have(calloc(1, sizeof(*channel)));

	channel->handlers = handlers;
	channel->fd.raw = EGRESS_UPLINK_FD;
	channel->readable = must_have(event_new(egress->loop, channel->fd.raw, EV_READ | EV_PERSIST,
						on_readable, egress));
	channel->writable =
		must_have(event_new(egress->loop, channel->fd.raw, EV_WRITE, on_writable, channel));
	STAILQ_INIT(&channel->queue);
	egress->channel = channel;
	event_add(channel->readable, NULL);
}
