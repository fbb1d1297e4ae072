/* Socket addresses: as guests spell them, and in the one form in which they are compared. */
#pragma once

#include <linux/netlink.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "protocol/uplink.h"

struct net_address {
	socklen_t length; /* 0: none. The bytes past it are zero */
	union {
		sa_family_t family;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		struct sockaddr_nl netlink;
		char bytes[sizeof(struct sockaddr_storage)];
	};
};

/* `v4`, like the result of host_to_v4(), is in host byte order. */
struct in6_addr host_from_v4(in_addr_t v4);
in_addr_t host_to_v4(struct in6_addr host);
bool host_is_v4(struct in6_addr host);
bool host_is_wildcard(struct in6_addr host);
/* A multicast or broadcast address. */
static inline bool host_is_group(struct in6_addr host)
{
	const in_addr_t v4 = host_to_v4(host);

	return host_is_v4(host) ? IN_MULTICAST(v4) || v4 == INADDR_BROADCAST
				: IN6_IS_ADDR_MULTICAST(&host);
}

bool host_equal(struct in6_addr left, struct in6_addr right);
bool endpoint_equal(struct net_endpoint left, struct net_endpoint right);

/* What a socket of this family is called before it is bound. */
struct net_address address_unnamed(int family);
struct net_address address_from(int family, struct net_endpoint endpoint);
/* The address must be a whole IPv4 or IPv6 one. */
struct net_endpoint address_endpoint(const struct net_address *address);
/* Checks a guest's address for a socket of `family`. */
int address_parse(int family, const struct net_address *address, struct net_endpoint *out);

/* Checks a guest's Unix address, and ends a path at its first NUL. */
int address_parse_local(const struct net_address *address, struct net_address *out);
/* NULL for an abstract address. */
const char *address_path(const struct net_address *address);
