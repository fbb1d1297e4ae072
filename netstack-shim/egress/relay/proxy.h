/* The operator's HTTPS_PROXY, through which allowed connections are tunnelled with CONNECT. */
#pragma once

#include "netstack-shim/egress/relay/dial.h"
#include "policy/net_judge.h"

/* `*out` stays NULL if `url` is empty. */
int proxy_create(const char *url, const char *no_proxy, struct proxy **out,
		 struct problem *problem);

/* False without a proxy, for the loopback, and for what NO_PROXY lists. */
bool proxy_serves(const struct proxy *proxy, struct net_destination destination);

/* As dial_start(). The proxy is given the address if there is one, and else the name. */
void proxy_dial(struct egress *egress, struct net_destination destination, dial_done *done,
		void *self);
