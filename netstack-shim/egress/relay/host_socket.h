/* --allow-socket. The guest is joined to a relay, so no descriptor passes in either direction. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "protocol/uplink.h"

/* Takes `guest` unless it refuses. */
void host_socket_connect(struct egress *egress, const struct uplink_message *request,
			 struct host_fd *guest);
