/* What the operator's HTTPS_PROXY and NO_PROXY say. */
#pragma once

#include "netstack-shim/egress/core/address_list.h"
#include "policy/net/judge.h"

struct proxy {
	struct address_list literal; /* its address, if the URL has no name */
	struct net_name name;
	uint16_t port;
	char *authorization; /* a whole header line, or "" */
	struct net_rule_list bypassed;
	bool bypasses_all;
};

/* `*out` stays NULL if `url` is empty. */
int proxy_create(const char *url, const char *no_proxy, struct proxy **out,
		 struct problem *problem);

/* False without a proxy, for the loopback, and for what NO_PROXY lists. */
bool proxy_serves(const struct proxy *proxy, struct net_destination destination);
