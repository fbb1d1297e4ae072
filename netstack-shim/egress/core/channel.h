/* This process's end of the uplink. When the supervisor goes, the relays finish and the loop ends.
 */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "netstack-shim/uplink.h"

/* What the answer to a request repeats. */
struct ticket {
	uint64_t id;
	struct net_endpoint address;
};

void channel_open(struct egress *egress);

/* Leaves the requests to a successor. */
void channel_retire(struct egress *egress);

/* These never wait. Messages arrive in order. */
void channel_send(struct egress *egress, const struct uplink_message *message);
void channel_answer(struct egress *egress, struct ticket ticket, enum uplink_kind kind, int error);
