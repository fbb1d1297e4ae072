/* Tunnels allowed connections through the operator's HTTPS_PROXY, with CONNECT. */
#pragma once

#include "netstack-shim/egress/core/proxy_settings.h"
#include "netstack-shim/egress/relay/dial.h"

/* As dial_start(). The proxy is given the address if there is one, and else the name. */
void proxy_dial(struct egress *egress, struct net_destination destination, dial_done *done,
		void *self);
