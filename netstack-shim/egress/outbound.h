/* A guest's TCP connection to the outside, from the verdict to the relay. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "protocol/uplink.h"

/* Takes `guest` unless it refuses at once. */
void outbound_connect(struct egress *egress, const struct uplink_message *request,
		      struct host_fd *guest);
