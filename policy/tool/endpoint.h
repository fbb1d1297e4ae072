/* One host and one port, as text: no wildcard, range or preset. */
#pragma once

#include "policy/net/judge.h"

struct endpoint {
	bool has_name; /* else it has an address; localhost is 127.0.0.1 */
	struct net_name name;
	struct in6_addr address;
	uint16_t port;
};

/* Without a port, it is 443. */
bool endpoint_parse(const char *text, struct endpoint *out);

/* It borrows from `endpoint`. */
struct net_destination endpoint_destination(const struct endpoint *endpoint);
