/*
 * The interfaces that guests see. Beside `lo` there is an `eth0` that leads nowhere: with only
 * loopback addresses, getaddrinfo(3) under AI_ADDRCONFIG finds nothing of either family.
 */
#pragma once

#include <net/ethernet.h>
#include <netinet/in.h>
#include <stdbool.h>

struct interface {
	const char *name;
	int index;
	unsigned flags;
	int mtu;
	unsigned short hardware;
	uint8_t hardware_address[ETH_ALEN];
	in_addr_t v4; /* in host byte order */
	uint8_t v4_prefix;
	struct in6_addr v6;
};

enum {
	INTERFACE_COUNT = 2,
	INTERFACE_QUEUE_LENGTH = 1000,
};

/* 192.0.0.2 is never on a wire (RFC 7335), so it hides no host that the operator may allow. */
#define ETHERNET_V4 (192U << 24 | 2)
#define ETHERNET_V6                                                         \
	{                                                                   \
		.s6_addr = { 0xfd, 0x63, 0x6f, 0x72, 0x64, 0x6f, [15] = 2 } \
	}

/* The default route names it, in host byte order. Nothing answers there. */
#define GATEWAY_V4 (192U << 24 | 1)

/* The loopback comes first. */
extern const struct interface interfaces[INTERFACE_COUNT];

/* The IPv4 netmask, in host byte order. */
in_addr_t interface_mask(const struct interface *interface);
bool interface_is_loopback(const struct interface *interface);
