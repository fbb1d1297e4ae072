#include "netstack-shim/egress/relay/publish.h"

#include <sys/queue.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/channel.h"
#include "netstack-shim/egress/relay/connection_log.h"
#include "netstack-shim/egress/relay/dial.h"
#include "netstack-shim/egress/relay/guest_socket.h"
#include "policy/net/address.h"

struct offer {
	STAILQ_ENTRY(offer) link;
	uint64_t id;
	struct host_fd client;
};

struct listener {
	struct egress *egress;
	struct event *event;
	uint16_t guest_port;
};

struct publisher {
	STAILQ_HEAD(, offer) offers;
	uint64_t last_id;
	struct listener listeners[EGRESS_MOST_LISTENERS];
	size_t listener_count;
};

/* The handshake is done, so a reset is the nearest thing to a closed port. */
static void turn_away(struct host_fd *client)
{
	const struct linger reset = {.l_onoff = 1};

	setsockopt(client->raw, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	host_fd_close(client);
}

static void on_client(evutil_socket_t socket, short what, void *self)
{
	const struct listener *listener = self;
	struct egress *egress = listener->egress;
	struct publisher *publisher = egress->publisher;
	struct host_fd client = {accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)};

	(void)what;
	if (!host_fd_valid(client))
		return;
	if (!egress_admit(egress)) {
		turn_away(&client);
		return;
	}

	const struct net_endpoint inside = {net_address_of_ipv4(INADDR_LOOPBACK),
					    listener->guest_port};
	struct offer *offer = must_have(malloc(sizeof(*offer)));

	*offer = (struct offer){.id = ++publisher->last_id, .client = client};
	STAILQ_INSERT_TAIL(&publisher->offers, offer, link);
	channel_answer(egress, (struct ticket){offer->id, inside}, UPLINK_INCOMING, 0);
}

static struct offer *take_oldest(struct publisher *publisher, uint64_t up_to)
{
	struct offer *offer = STAILQ_FIRST(&publisher->offers);

	if (!offer || offer->id > up_to)
		return NULL;
	STAILQ_REMOVE_HEAD(&publisher->offers, link);
	return offer;
}

static uint64_t log_connection(struct egress *egress, const struct offer *offer,
			       const struct uplink_message *answer)
{
	scoped_free char *inside = text_format("localhost:%u", answer->address.port);

	return connection_log_open(egress, ROUTE_PUBLISHED, &(struct sender){0}, inside,
				   offer->client);
}

/* Answers come in order, so one that was skipped found the channel full, and is lost. */
void publish_accepted(struct egress *egress, const struct uplink_message *answer,
		      struct host_fd *guest)
{
	for (struct offer *offer; (offer = take_oldest(egress->publisher, answer->id));
	     free(offer)) {
		if (offer->id == answer->id && answer->error == 0 && host_fd_valid(*guest)) {
			dial_tune(offer->client);
			guest_socket_open(*guest, 1);
			connection_log_relay(egress, log_connection(egress, offer, answer), guest,
					     &offer->client);
		} else {
			turn_away(&offer->client);
			egress_release(egress);
		}
	}
}

static void listen_on(struct egress *egress, struct host_fd socket, uint16_t guest_port)
{
	struct listener *listener =
		&egress->publisher->listeners[egress->publisher->listener_count++];

	*listener =
		(struct listener){egress,
				  must_have(event_new(egress->loop, socket.raw,
						      EV_READ | EV_PERSIST, on_client, listener)),
				  guest_port};
	event_add(listener->event, NULL);
}

void publish_add(struct egress *egress, struct host_fd *socket, uint16_t guest_port)
{
	if (egress->publisher->listener_count < EGRESS_MOST_LISTENERS)
		listen_on(egress, host_fd_move(socket), guest_port);
}

void publish_start(struct egress *egress)
{
	struct publisher *publisher = egress->publisher = must_have(calloc(1, sizeof(*publisher)));

	STAILQ_INIT(&publisher->offers);
	publisher->last_id = egress->plan.first_number;
	for (size_t i = 0; i < egress->plan.listener_count; i++)
		listen_on(egress, (struct host_fd){EGRESS_FIRST_LISTENER_FD + (int)i},
			  egress->plan.guest_ports[i]);
}

void publish_stop(struct egress *egress)
{
	const struct uplink_message refusal = {.id = UINT64_MAX, .error = ECONNREFUSED};

	for (size_t i = 0; i < egress->publisher->listener_count; i++)
		event_del(egress->publisher->listeners[i].event);
	publish_accepted(egress, &refusal, &HOST_FD_NONE);
}
