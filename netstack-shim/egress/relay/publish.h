/* --publish: clients on the host's loopback are offered to a guest's listener. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "protocol/uplink.h"

/* Starts accepting on the listeners that the launcher has bound. */
void publish_start(struct egress *egress);

/* The same for one more, of which it takes ownership. */
void publish_add(struct egress *egress, struct host_fd *socket, uint16_t guest_port);

/* Leaves the listeners to a successor. A client that still awaits its answer is turned away. */
void publish_stop(struct egress *egress);

/* Takes `guest` if the supervisor's answer is yes. */
void publish_accepted(struct egress *egress, const struct uplink_message *answer,
		      struct host_fd *guest);
