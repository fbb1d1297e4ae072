/*
 * IP addresses and ranges of them. Each address has one form, in which IPv4 is ::ffff:A.B.C.D, so
 * no other spelling of it can get past a comparison.
 */
#pragma once

#include <arpa/inet.h>
#include <stdbool.h>

struct net_range {
	struct in6_addr base;
	unsigned length; /* of the prefix, in the 128 bits */
};

struct net_address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

struct in6_addr net_address_of_ipv4(uint32_t in_host_order);
bool net_address_is_ipv4(const struct in6_addr *address);
bool net_address_is_loopback(const struct in6_addr *address);

/* Takes four decimal numbers, or IPv6 with or without brackets. */
bool net_address_parse(const char *text, struct in6_addr *out);

/* A port of 0 is left out. */
struct net_address_text net_address_format(const struct in6_addr *address, uint16_t port);

/* ADDRESS or ADDRESS/LENGTH. Returns -EDOM if bits are set beyond the prefix, else -EINVAL. */
int net_range_parse(const char *text, struct net_range *out);

/* No IPv6 range holds an IPv4 address, not even ::/0. */
bool net_range_holds(const struct net_range *range, const struct in6_addr *address);

/* The IPv4 address that a NAT64 or 6to4 address leads to; any other address as it is. */
struct in6_addr net_address_unwrap(const struct in6_addr *address);

/* An address that is not on the public Internet. */
struct net_special {
	const char *kind; /* "loopback", "private"...; NULL for a public address */
	unsigned length;  /* a range must be at least this narrow to mean that address */
};

struct net_special net_address_special(const struct in6_addr *address);
