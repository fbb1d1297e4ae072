/*
 * The state of the egress process: the sandbox's only way out. It has one thread and one event
 * loop, and nothing in it waits for a peer.
 *
 * Guests never learn a real address. An allowed name gets a stand-in address of its own
 * (dns/name_table.h), so a connection to it says exactly which name is meant. That name is judged
 * with the port, then with each address that it resolves to, and only an address that passed is
 * dialled (outbound.h).
 *
 * The folders from the lowest to the highest are core/, http/, dns/, relay/ and broker/. Each uses
 * only those before it, and main.c and its neighbours join them.
 */
#pragma once

#include <event2/event.h>

#include "policy/net/secrets.h"
#include "protocol/egress.h"

/* What a guest can make this process hold. */
enum {
	MOST_CONNECTIONS = 16384,
	MOST_NAMES = 16384,
	MOST_ADDRESSES = 16, /* of one name */
	MOST_WAITING_LOOKUPS = 1024,
	MOST_LINES = 100, /* for the operator, of each kind */
};

struct egress {
	struct event_base *loop;
	struct egress_plan plan;
	struct net_rules rules;
	struct channel *channel;
	struct resolver *resolver;
	struct name_table *names;
	struct proxy *proxy; /* or NULL */
	struct publisher *publisher;
	struct relays *relays;
	struct broker *broker;	     /* or NULL */
	struct questions *questions; /* or NULL */
	struct text_list reported[EGRESS_DENIED_REQUEST + 1];
	uint64_t omitted; /* refusals, since the last EGRESS_OMITTED */
	uint64_t last_connection_id;
	size_t waiting_lookups;
	size_t connections;
	size_t most_connections; /* fewer than MOST_CONNECTIONS under a low descriptor limit */
};

/* Counts one more connection, if there is room. */
bool egress_admit(struct egress *egress);
void egress_release(struct egress *egress);
