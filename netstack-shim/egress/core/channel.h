/* This process's end of the uplink, which is its channel to the supervisor. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "protocol/uplink.h"

/* What the answer to a request repeats. */
struct ticket {
	uint64_t id;
	struct net_endpoint address;
};

struct channel_handlers {
	/* May take `guest`, which is the descriptor that came with the request, or none. */
	void (*request)(struct egress *egress, const struct uplink_message *request,
			struct host_fd *guest);
	/* The supervisor has gone. */
	void (*closed)(struct egress *egress);
};

void channel_open(struct egress *egress, struct channel_handlers handlers);

/* Leaves the requests to a successor. */
void channel_retire(struct egress *egress);

/* Sending never waits, and messages arrive in order. */
void channel_send(struct egress *egress, const struct uplink_message *message);
void channel_answer(struct egress *egress, struct ticket ticket, enum uplink_kind kind, int error);
